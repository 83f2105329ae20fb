package bigtable

import (
	"slices"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
)

func TestWritesAreHeldToDeclaredTypes(t *testing.T) {
	h := start(t)
	tables, err := h.store.ListTables(h.ctx)
	h.ok(err)
	declaration := model.FamilyChange{Name: "f", Columns: map[string]datatype.Type{"age": datatype.Integer, "hits": datatype.Counter}}
	h.ok(failure(h.store.AlterTable(h.ctx, tables[0].Name, model.Alteration{Families: []model.FamilyChange{declaration}})))
	h.ok(h.modify(`id: "f" update {gc_rule {max_num_versions: 1}}`)) // which keeps the types

	h.fails(h.mutate("r", set("g:a", 0, "x"), set("f:age", 0, "old")), codes.InvalidArgument, "declared integer")
	h.fails(h.mutate("r", set("f:hits", 0, "5")), codes.InvalidArgument, "declared counter")
	h.fails(failure(h.check(`false_mutations {`+set("f:age", 0, "old")+`}`)), codes.InvalidArgument, "declared integer")
	h.fails(failure(h.change(column("f:age")+` increment_amount: 1`)), codes.InvalidArgument, "declared integer")
	h.fails(failure(h.change(column("f:age")+` append_value: "x"`)), codes.FailedPrecondition, "declared type")
	outcomes, err := h.bulk(`row_key: "a" mutations {`+set("f:age", 0, "old")+`}`, `row_key: "b" mutations {`+set("f:age", 0, "7")+`}`)
	if h.ok(err); !slices.Equal(outcomes, []codes.Code{codes.InvalidArgument, codes.OK}) {
		t.Errorf("the entries got %v", outcomes)
	}
	h.holds("", "b f:age@0=7")
	h.ok(failure(h.change(column("f:hits") + ` increment_amount: 1`)))
}

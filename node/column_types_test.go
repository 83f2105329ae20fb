package node_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/node"
)

func declare(ctx context.Context, store model.Store, t datatype.Type) error {
	change := model.FamilyChange{Name: "f", Columns: map[string]datatype.Type{"n": t}}
	_, err := store.AlterTable(ctx, "t", model.Alteration{Families: []model.FamilyChange{change}})
	return err
}

func setN(key, value string) model.Write {
	return model.Write{Key: key, Mutations: []model.Mutation{model.Set("f", "n", value)}}
}

func TestEveryNodeHoldsWritesToADeclaredType(t *testing.T) {
	c, _ := threeNodes(t, node.Options{}, "m")
	for _, n := range c.live() { // each now has the schema cached
		must(t, writeAll(t, n, "t", setN("a", "1"), setN("z", "2")))
	}
	must(t, declare(t.Context(), c.node(0), datatype.Integer))
	stated := []model.ColumnType{{Family: "f", Name: "zip", Type: datatype.Text}}
	must(t, c.node(0).StateTypes(t.Context(), "t", stated))
	for _, n := range c.live() {
		wantCode(t, writeAll(t, n, "t", setN("refused", "NA")), model.ErrInvalid, "declared integer")
		appending := model.Write{Key: "refused", Mutations: []model.Mutation{model.Set("f", "other", "v"), model.Append("f", "n", "x")}}
		wantCode(t, writeAll(t, n, "t", appending), model.ErrFailedPrecondition, "declared type, integer")
		if got, err := n.StatedTypes(t.Context(), "t"); err != nil || !slices.Equal(got, stated) { // which caches the new schema
			t.Errorf("the stated types are %v: %v", got, err)
		}
	}
	must(t, declare(t.Context(), c.node(0), model.Undeclared))
	for _, n := range c.live() {
		must(t, writeAll(t, n, "t", setN("z", "NA")))
	}

	c.kill(1) // its replay must refuse the same writes, though the type is gone now
	c.restart(1)
	eventually(t, func() error { return c.node(1).CheckReplicas(t.Context(), "t") })
	wantKeys(t, c.node(1), "t", model.Read{}, []string{"a", "z"})
}

func TestWritesAreFreeAgainAfterADeclaringNodeDies(t *testing.T) {
	c, _ := threeNodes(t, node.Options{}, rowKeys(0, 8, 1)...)
	ctx, cancel := context.WithCancel(t.Context())
	declarer, done := c.node(2), make(chan struct{})
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			_ = errors.Join(declare(ctx, declarer, datatype.Integer), declare(ctx, declarer, model.Undeclared))
		}
	}()
	family := func() (model.Family, error) {
		table, err := c.node(0).DescribeTable(t.Context(), "t")
		if err != nil {
			return model.Family{}, err
		}
		return table.Families[0], nil
	}
	eventually(t, func() error {
		if f, _ := family(); f.Proposed == nil {
			return errors.New("no declaration is under way")
		}
		return nil
	})
	c.kill(2)
	cancel()
	<-done
	eventually(t, func() error { // the last version that it sent may have been the whole declaration
		f, err := family()
		if err != nil || f.Proposed != nil {
			return errors.Join(err, fmt.Errorf("the family is %+v", f))
		}
		if err = writeAll(t, c.node(1), "t", setN("a", "NA")); f.Columns != nil && errors.Is(err, model.ErrInvalid) {
			return nil
		}
		return err
	})
}

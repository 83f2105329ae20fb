package query_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
	"github.com/tartandb/tartan/query"
)

var rewrite = flag.Bool("rewrite", false, "put the actual answers into testdata/*.txt")

// A script is paragraphs. One that starts with "table NAME" has a row on each further line: its key, and
// family:qualifier=value for each cell. Any other is a query, a line "----", and its answer. A line "params" before the
// dashes gives parameters, of which those in single quotes are text.
const divider = "\n----\n"

func TestScripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	must(t, err)
	for _, path := range paths {
		for _, layout := range []model.Layout{"memtable", model.LayoutRow, model.LayoutColumn, model.LayoutBoth} {
			t.Run(filepath.Base(path)+"/"+string(layout), func(t *testing.T) {
				script, err := os.ReadFile(path)
				must(t, err)
				got := play(t, nodetest.Open(t), string(script), layout)
				if *rewrite && layout == "memtable" {
					must(t, os.WriteFile(path, []byte(got), 0o600))
				} else if diff := cmp.Diff(string(script), got); diff != "" {
					t.Errorf("(-want +got)\n%s", diff)
				}
			})
		}
	}
}

func play(t *testing.T, n *node.Node, script string, layout model.Layout) string {
	paragraphs := strings.Split(strings.TrimSpace(script), "\n\n")
	for i, paragraph := range paragraphs {
		if rows, isTable := strings.CutPrefix(paragraph, "table "); isTable {
			createFromScript(t, n, strings.Split(rows, "\n"), layout)
			continue
		}
		request, _, _ := strings.Cut(paragraph+"\n", divider)
		local := reply(t, n.QueryRegions(), request)
		if remote := reply(t, serving(n.QueryRegions()), request); remote != local {
			t.Errorf("%s\nhere:\n%s\nthrough Serve:\n%s", request, local, remote)
		}
		paragraphs[i] = strings.TrimSpace(request) + divider + local
	}
	return strings.Join(paragraphs, "\n\n") + "\n"
}

func createFromScript(t *testing.T, n *node.Node, lines []string, layout model.Layout) {
	table, families := model.Table{Name: lines[0]}, map[string]bool{}
	var writes []model.Write
	for _, line := range lines[1:] {
		fields := strings.Fields(line)
		w := model.Write{Key: fields[0]}
		for _, field := range fields[1:] {
			name, value, _ := strings.Cut(field, "=")
			family, qualifier, _ := strings.Cut(name, ":")
			w.Mutations, families[family] = append(w.Mutations, model.Set(family, qualifier, value).At(1000)), true
		}
		writes = append(writes, w)
	}
	for name := range families {
		table.Families = append(table.Families, model.Family{Name: name, Layout: model.Layout(strings.TrimPrefix(string(layout), "memtable"))})
	}
	_, err := n.CreateTable(t.Context(), table, []string{writes[len(writes)/2].Key})
	must(t, err)
	if write(t, n, table.Name, writes...); layout != "memtable" {
		must(t, n.Flush(t.Context(), table.Name))
	}
}

func reply(t *testing.T, regions query.Regions, request string) string {
	sql, params, _ := strings.Cut(request, "\nparams ")
	q := model.Query{SQL: strings.TrimSpace(sql)}
	for param := range strings.FieldsSeq(params) {
		if param[0] == '\'' {
			q.Params = append(q.Params, model.Value{Kind: model.KindText, Text: param[1 : len(param)-1]})
		} else {
			q.Params = append(q.Params, model.Value{Kind: model.KindNumber, Text: param})
		}
	}
	a, err := run(t.Context(), newEngine(1<<30), regions, q)
	if err != nil {
		return fmt.Sprintf("%s: %v", model.CodeOf(err), err)
	}
	text := strings.TrimSpace(strings.Join(a.columns, " | ") + "\n" + a.String())
	for _, warning := range a.stats.Warnings {
		text += "\nwarning: " + warning
	}
	return text
}

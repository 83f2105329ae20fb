package client_test

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"testing"
)

func documentation(dir string) *doc.Package {
	files, positions := []*ast.File{}, token.NewFileSet()
	for _, path := range must(filepath.Glob(dir + "/*.go")) {
		files = append(files, must(parser.ParseFile(positions, path, nil, parser.ParseComments)))
	}
	return must(doc.NewFromFiles(positions, files, dir))
}

func TestEachAliasListsItsFields(t *testing.T) {
	fields := map[string][]*ast.Field{}
	for _, original := range documentation("../model").Types {
		if structure, ok := original.Decl.Specs[0].(*ast.TypeSpec).Type.(*ast.StructType); ok {
			fields[original.Name] = structure.Fields.List
		}
	}
	checked := 0
	for _, alias := range documentation(".").Types {
		original, ok := alias.Decl.Specs[0].(*ast.TypeSpec).Type.(*ast.SelectorExpr)
		if !ok {
			continue
		}
		for _, field := range fields[original.Sel.Name] {
			for _, name := range field.Names {
				if checked++; !regexp.MustCompile(`(?m)^\t(\w+, )*` + name.Name + `\b`).MatchString(alias.Doc) {
					t.Errorf("the comment of client.%s does not list the field %s", alias.Name, name.Name)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no alias was found")
	}
}

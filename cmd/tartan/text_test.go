package main

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tartandb/tartan/model"
)

func FuzzNothingControlsTheTerminal(f *testing.F) {
	f.Add("é\x1b]0;title\a\r\u009b2J\x9b\u202e", uint8(1))
	f.Fuzz(func(t *testing.T, stored string, step uint8) {
		var screen strings.Builder
		escaper := controlEscaper{out: &screen}
		for piece := range slices.Chunk([]byte(stored+"\n"), int(step)+1) {
			if _, err := escaper.Write(piece); err != nil {
				t.Fatal(err)
			}
		}
		shown := strings.NewReplacer("\n", "", "\t", "").Replace(screen.String()) + display(stored)
		if !utf8.ValidString(shown) || strings.ContainsFunc(shown, isControl) {
			t.Errorf("%q reaches the terminal as %q", stored, shown)
		}
		if display(stored) == stored && screen.String() != stored+"\n" {
			t.Errorf("harmless %q became %q", stored, screen.String())
		}
	})
}

func FuzzEscapesReadWhatTablesShow(f *testing.F) {
	f.Add("a\\,\"\x00\xff\né\u202e")
	f.Fuzz(func(t *testing.T, stored string) {
		quoted := strconv.Quote(stored)
		if got, err := (spelling{escapes: true}).bytes(quoted[1 : len(quoted)-1]); got != stored || err != nil {
			t.Errorf("%s read as %q, %v", quoted, got, err)
		}
		_, _ = spelling{escapes: true}.assignment(stored) // it must not panic
	})
}

func FuzzFamilyOptionsReadBack(f *testing.F) {
	f.Add("f:max_versions=2,ttl=720h,bitmap_indexes=a+b,c,projections=a+b/c,projections=d,layout=both")
	f.Fuzz(func(t *testing.T, spec string) {
		change, err := parseFamily(spec)
		if err != nil || strings.ContainsAny(spec, `\`) {
			return
		}
		table, err := model.Table{Name: "t", Families: []model.Family{change.Applied(model.Family{})}}.Created(1)
		if err != nil {
			return
		}
		family := table.Families[0]
		again, err := parseFamily(family.Name + ":" + describeOptions(family))
		if got := again.Applied(model.Family{}); err != nil || !got.Rule.Equal(family.Rule) || !slices.Equal(got.BitmapIndexes, family.BitmapIndexes) {
			t.Errorf("%q read back as %+v, %v", describeOptions(family), got, err)
		}
	})
}

func split(script string) (all []string) {
	var input statements
	for line := range strings.SplitSeq(script, "\n") {
		all = append(all, input.add(line)...)
	}
	return append(all, input.finish()...)
}

func TestStatementsEndAtSemicolons(t *testing.T) {
	got := split("SELECT ';''\n;', \"a;b\" -- c;\nFROM t; ; /* ; */ SELECT 2;\n-- only a comment\n;SELECT 3")
	want := []string{"SELECT ';''\n;', \"a;b\" -- c;\nFROM t", "/* ; */ SELECT 2", "SELECT 3"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzStatements(f *testing.F) {
	f.Add("a;'b;\n'/*;*/--;\n;")
	f.Fuzz(func(t *testing.T, script string) {
		for _, statement := range split(script) {
			if statement == "" || !strings.Contains(script, statement) {
				t.Errorf("%q is not a part of %q", statement, script)
			}
		}
	})
}

func TestParams(t *testing.T) {
	for argument, want := range map[string]model.Value{
		"-1.5e3": {Kind: model.KindNumber, Text: "-1.5e3"}, "00501": text("00501"), `"12"`: text("12"), "LAX": text("LAX"),
		"": text(""), "null": {}, "true": {Kind: model.KindBool, Text: "true"},
	} {
		if got := parseParam(argument); got != want {
			t.Errorf("%q: got %+v, want %+v", argument, got, want)
		}
	}
}

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/internal/reference"
	"github.com/tartandb/tartan/model"
)

// importCase is a file as some program writes it. Each of stops is what the next refusal must advise. It is then added to
// the command just as the message spells it, until the import gives the table.
type importCase struct {
	name, text string
	flags      string
	stops      []string
	want       string // rows between " / ", each its columns in order of name
}

const (
	people     = "id=1 name=ann / id=2 name=bob"
	cities     = "city=Oslo name=ann / city=Rome name=bob"
	numbered   = "column1=1 column2=ann / column1=2 column2=bob"
	labelled   = "n=5 name=ann row_name=0 / n=6 name=bob row_name=1"
	cars       = "cyl=6 mpg=21 row_name=car a / cyl=4 mpg=22.8 row_name=car b"
	sparkPart  = "part-00000-0a1b2c3d-c000.csv"
	named      = "--no-header --header id,v"
	dumpedRows = "id=1 v=a\tb\nc\\d / id=2 / id=3 v= / id=4 v=\"q\" 1,5"
)

var importCases = []importCase{
	// pandas
	{"index.csv", ",name,n\n0,ann,5\n1,bob,6\n", "", nil, labelled},
	{"series.csv", ",name\n0,ann\n1,bob\n", "", nil, "name=ann row_name=0 / name=bob row_name=1"},
	{"unnamed.csv", ",0,1\n0,a,b\n", "", []string{"--header-line 1"}, "0=a 1=b row_name=0"},
	{"missing.csv", "n\n1\n\"\"\n3\n", "", nil, "n=1 / = / n=3"},
	{"columns.json", `{"name":{"0":"ann","1":"bob"},"n":{"0":5,"1":6}}`, "", []string{"--orient columns"}, labelled},
	{"keyed.json", `{"name":{"0":"ann","1":"bob"},"n":{"0":5,"1":6}}`, "--key name", []string{"--orient columns"}, labelled},
	{"index.json", `{"0":{"name":"ann","n":5},"1":{"name":"bob","n":6}}`, "", []string{"--orient index"}, labelled},
	{"lists.json", `{"id":[1,2],"name":["ann","bob"]}`, "", []string{"--orient columns"}, people},
	{"split.json", `{"columns":["a"],"data":[[1]]}`, "", []string{"--records ."}, `columns=["a"] data=[[1]]`},

	// R
	{"write.csv", "\"\",\"mpg\",\"cyl\"\n\"car a\",21,6\n\"car b\",22.8,4\n", "", nil, cars},
	{"names.csv", "\"mpg\",\"cyl\"\n\"car a\",21,6\n\"car b\",22.8,4\n", "", nil, cars},
	{"dropping.csv", "\"mpg\",\"cyl\"\n\"car a\",21,6\n\"car b\",22.8,4\n", "--drop-extra", nil, cars},
	{"table.txt", "\"mpg\" \"cyl\"\n\"car a\" 21 6\n\"car b\" 22.8 4\n", "", nil, cars},
	{"escape.txt", "\"v\" \"n\"\n\"a\" \"5\\\" pipe\" 1\n", "", []string{"--style spark"}, `n=1 row_name=a v=5" pipe`},
	{"bare.tsv", "mpg\tcyl\ncar a\t21\t6\ncar b\t22.8\t4\n", "", []string{"--row-names"}, cars},
	{"csv2.csv", "\"\";\"mpg\";\"cyl\"\n\"car a\";21;6\n\"car b\";22,8;4\n", "", []string{"--decimal-comma"}, cars},

	// Python's json, and the replies of web services
	{"nan.jsonl", "{\"x\": NaN, \"s\": \"NaN \\\" NaN\"}\n{\"x\": -Infinity, \"l\": [Infinity, -1]}\n", "", nil,
		`s=NaN " NaN x=NaN / l=["Infinity",-1] x=-Infinity`},
	{"indented.json", "{\n \"x\": NaN\n}\n{\n \"x\": 1\n}\n", "", nil, "x=NaN / x=1"},
	{"empty.jsonl", "{\"s\":\"\"}\n{\"s\":null}\n{}\n", "", nil, "s= / = / ="},
	{"half.jsonl", `{"t":"cut \ud83d","u":"\udc00\ud83d\ude00"}`, "", []string{"--replace-surrogates"}, "t=cut \ufffd u=\ufffd😀"},
	{"wrapped.json", `{"data":[{"id":1,"name":"ann"},{"id":2,"name":"bob"}],"next":null}`, "", []string{`--records "data"`}, people},
	{"deep.json", `{"id":"x","links":[{"a":1}],"r":{"a.b":[{"id":1,"name":"ann"},{"id":2,"name":"bob"}]}}`, "", []string{`--records "r.a.b"`}, people},
	{"order.json", `{"id":1,"lines":[{"n":2}]}`, "", []string{"--records ."}, `id=1 lines=[{"n":2}]`},
	{"order.jsonl", `{"id":1,"lines":[{"n":2}]}`, "--key id", nil, `id=1 lines=[{"n":2}]`},

	// Spark and Hive
	{"backslash.csv", "id,t\n1,\"say \\\"hi\\\" now\"\n2,\"a\\\\b,\"\n3,c\\d\n", "", []string{"--style spark"}, `id=1 t=say "hi" now / id=2 t=a\b, / id=3 t=c\d`},
	{"inches.csv", "id,t\n1,\"12\\\"\"\n2,x\n", "", []string{"--style spark"}, `id=1 t=12" / id=2 t=x`},
	{"split.csv", "id,t\n1,\"a\\\",b\"\n", "", []string{"--style spark"}, `id=1 t=a",b`},
	{sparkPart, "1,ann\n2,bob\n", "", []string{"--no-header"}, numbered},
	{sparkPart, "ann,Oslo\nbob,Rome\n", "--header name,city", []string{"--no-header"}, cities},
	{sparkPart, "name,city\nann,Oslo\nbob,Rome\n", "", []string{"--header-line 1"}, cities},
	{sparkPart, "id,name\n1,ann\n2,bob\n", "", nil, people},
	{"000000_0", "1\x01\"ann, a\\t\n2\x01\\N\n3\x01\n", "", []string{"--no-header"}, `column1=1 column2="ann, a\t / column1=2 / column1=3 column2=`},
	{"hive.tsv", "1\tC:\\new\n2\t\\N\n", named, []string{"or hive=>--style hive"}, `id=1 v=C:\new / id=2`},

	// PostgreSQL and MySQL
	{"copy.txt", "1\ta\\tb\\nc\\\\d\n2\t\\N\n3\t\n4\t\"q\" 1,5\n", "--header id,v", []string{"--no-header", "--style postgres"}, dumpedRows},
	{"outfile.txt", "1\ta\\\tb\\\nc\\\\d\n2\t\\N\n3\t\n4\t\"q\" 1,5\n", named, []string{"mysql=>--style mysql"}, dumpedRows},
	{"return.txt", "1\ta\rb\\0\n", named + " --style mysql", nil, "id=1 v=a\rb\x00"},
	{"enclosed.csv", "1,\"a\\\"\\\nb\"\n2,\\N\n3,\"\"\n", named, []string{"--delimiter ',' with --style mysql"}, "id=1 v=a\"\nb / id=2 / id=3 v="},
	{"commas.csv", "id,v\n1,a\\,b\n", "", []string{"--delimiter ',' with --style postgres"}, "id=1 v=a,b"},
	{"mixed.csv", "1,\"a\tb\\\nc\",\"\\\"\"\n2,\\N,\"x\"\n", "--no-header", []string{"mysql=>--style mysql", "--delimiter ','"}, "column1=1 column2=a\tb\nc column3=\" / column1=2 column3=x"},
	{"pairs.txt", "a,b\nc,d\n", "--no-header --style postgres", []string{"--delimiter tab"}, "column1=a,b / column1=c,d"},
	{"column.txt", "\n\\N\na,b\n", "--no-header --style postgres", nil, "column1= / = / column1=a,b"},
	{"copy.csv", "id,v\n1,\"\"\n2,\n", "", nil, "id=1 v= / id=2"},
	{"imdb.tsv", "id\tv\n1\t\\N\n", `--null \N`, nil, "id=1"},
	{"paths.tsv", "id\tv\n1\tC:\\temp\n", "", []string{"--style standard"}, `id=1 v=C:\temp`},
	{"users.tsv", "id\tv\n1\tC:\\Users\\new\n", "", nil, `id=1 v=C:\Users\new`},

	// Quotes
	{"all.csv", "\"id\",\"v\"\n\"1\",\"\"\n", "", nil, "id=1"},
	{"crlf.csv", "id,v\r\n1,\"a\r\nb\"\r\n", "", nil, "id=1 v=a\r\nb"},
	{"stray.tsv", "id\tv\tn\n1\t\"Blue\t7\n2\tRed\t8\n3\t12\"\t9\n", "", []string{"--no-quotes"}, `id=1 n=7 v="Blue / id=2 n=8 v=Red / id=3 n=9 v=12"`},
	{"stray.psv", "id|v\n1|\"a\n2|b\"\n", "", []string{"--no-quotes"}, `id=1 v="a / id=2 v=b"`},
	{"meant.tsv", "id\tv\n1\t\"a\n2\tb\"\n", "", []string{"--style standard"}, "id=1 v=a\n2\tb"},
	{"lines.tsv", "id\tv\n1\t\"a\nb\"\n", "", nil, "id=1 v=a\nb"},
	{"pair.tsv", "id\ta\tb\n1\t\"x\ty\"\n", "", []string{"--no-quotes"}, `a="x b=y" id=1`},
	{"open.tsv", "id\tv\n1\t\"a\n", "", []string{"--no-quotes"}, `id=1 v="a`},

	// Headers and comments
	{"source.csv", "# source: lab, 2024\nname,city\nann,Oslo\nbob,Rome\n", "", nil, cities},
	{"block.csv", strings.Repeat("# a, b, c\n", 40) + "#\nid,name\n1,ann\n2,bob\n", "", nil, people},
	{"prose.csv", "# made by Ann, Oslo\nname,city\nann,Oslo\nbob,Rome\n", "", []string{"--skip-comments"}, cities},
	{"hashed.csv", "#name,city\nann,Oslo\n", "", []string{"--header-line 1"}, "#name=ann city=Oslo"},
	{"ids.csv", "#id,name\n1,ann\n", "", nil, "#id=1 name=ann"},
	{"rank.csv", "#,name\n1,ann\n#2,bob\n", "", nil, "#=1 name=ann / #=#2 name=bob"},
	{"later.csv", "id,name\n1,ann\n# checked\n2,bob\n", "", []string{"--skip-comments"}, people},
	{"both.csv", "# v: 1\nid,name\n1,ann\n# old, gone\n2,bob\n", "", []string{"--skip-comments"}, people},
	{"tpch.tbl", "1|ann|\n2|bob|\n", "", []string{"--no-header"}, numbered},
	{"words.csv", "ann,Oslo\nbob,Rome\n", "--header name,city", []string{"--no-header"}, cities},
	{"words.csv", "Ann Lee,a@b.org\nBob,b@c.org\nCy Ray,\n", "", []string{"--no-header"}, "column1=Ann Lee column2=a@b.org / column1=Bob column2=b@c.org / column1=Cy Ray"},
	{"words.csv", "Name,City\nAnn,Oslo\n", "", []string{"--header-line 1"}, "City=Oslo Name=Ann"},
	{"words.csv", "Name,City\nAnn,Oslo\n", "--key Name", nil, "City=Oslo Name=Ann"},
	{"words.csv", "Name,Email\nAnn,a@b.org\n", "", nil, "Email=a@b.org Name=Ann"},
	{"renamed.csv", "1,ann\n2,bob\n", "--header id,name", []string{"--no-header"}, people},
	{"years.csv", "land,2019\nPeru,5\n", "", []string{"--header-line 1"}, "2019=5 land=Peru"},
	{"years.csv", "land,2019\nPeru,5\n", "--key land", nil, "2019=5 land=Peru"},
	{"groups.csv", "Who,,Where\nid,name,city\n1,ann,Oslo\n", "", []string{"--header-line=>--header-line 2"}, "city=Oslo id=1 name=ann"},
	{"names.csv", "name\nSmith, Jo\nDoe, Al\n", "", []string{"--delimiter tab"}, "name=Smith, Jo / name=Doe, Al"},
	{"title.csv", "People\nname;city\nann;Oslo\nbob;Rome\n", "", []string{"--header-line 2"}, cities},
	{"twice.csv", "v,v\n1,ann\n2,bob\n", "", []string{"--header NAME,...=>--header id,name"}, people},
	{"joined.csv", "\ufeffid,name\n1,ann\n\ufeffid,name\n2,bob\n", "", []string{"--skip-repeated-headers"}, people},
	{"orcid.csv", "ORCID,BZh9\nx,y\n", "", nil, "BZh9=y ORCID=x"},

	// Fields, text and keys
	{"short.csv", "id,name\n1\n2,bob\n", "", []string{"--allow-short"}, "id=1 / id=2 name=bob"},
	{"extra.csv", "id,name\n1,ann\n2,bob,x\n", "", []string{"--drop-extra"}, people},
	{"extras.csv", "id,name\n1,ann,x\n2,bob,y\n", "", []string{"--drop-extra"}, people},
	{"trailing.csv", "id,name\n1,ann,\n2,bob,\n", "", nil, people},
	{"either.csv", "a;b,c\nx;y,z\n", "", []string{"--delimiter=>--delimiter ;", "--header-line 1"}, "a=x b,c=y,z"},
	{"commas.csv", "k;v\na;1,5\n", "", []string{"--keep-commas"}, "k=a v=1,5"},
	{"latin.csv", "name\nCaf\xe9\n", "", []string{"--encoding windows-1252"}, "name=Café"},
	{"little.csv", "v\x00\n\x00\xc9\x00", "", []string{"--encoding utf-16le"}, "v=É"},
	{"big.csv", "\x00v\x00\n\x00\xc9", "", []string{"--encoding utf-16be"}, "v=É"},
	{"wrong.parquet", "id,name\n1,ann\n2,bob\n", "", []string{"--input-format=>--input-format csv"}, people},
	{"repeats.csv", "id,name\n1,ann\n2,bob\n1,x\n", "--key id", []string{"--duplicates first"}, people},
	{"keyless.csv", "id,name\n1,ann\n,x\n2,bob\n", "--key id", []string{"--skip-empty-keys"}, people},
	{"edited.csv", "_key,name\na,ann\n,x\n", "", []string{"--key _key --skip-empty-keys"}, "name=ann"},
}

func TestImportLoadsOrAdvisesTheFlagThatDoes(t *testing.T) {
	server := proctest.Start(t)
	store, dir := server.Dial().Store(), t.TempDir()
	asArguments := strings.NewReplacer(`"`, "", "'", "", " with ", " ")
	for i, c := range importCases {
		t.Run(c.name, func(t *testing.T) {
			table, path := fmt.Sprint("t", i), filepath.Join(dir, c.name)
			if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
				t.Fatal(err)
			}
			args := append([]string{"import", table, path, "--server", server.GRPC}, strings.Fields(c.flags)...)
			for _, stop := range c.stops {
				advice, flags, needsValue := strings.Cut(stop, "=>") // where the user must choose a value
				if !needsValue {
					flags = advice
				}
				said, err := proctest.Command(t, args...).CombinedOutput()
				if err == nil || !strings.Contains(string(said), advice) || !strings.Contains(string(said), "nothing was stored") {
					t.Fatalf("want a stop that advises %s, and got: %s", advice, said)
				}
				args = append(args, strings.Fields(asArguments.Replace(flags))...)
			}
			proctest.Run(t, args...)
			rows, err := reference.Collect(t.Context(), store, table, model.Read{})
			var got []string
			for _, row := range rows {
				var cells []string
				for _, cell := range row.Cells {
					cells = append(cells, cell.Qualifier+"="+cell.Value)
				}
				got = append(got, strings.Join(cells, " "))
			}
			if err != nil || strings.Join(got, " / ") != c.want {
				t.Errorf("got %q, %v, want %q", strings.Join(got, " / "), err, c.want)
			}
		})
	}
}

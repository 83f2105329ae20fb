package transfer_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tartandb/tartan/internal/nodetest"
)

func utf16(text string, order unicode.Endianness) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text) // all UTF-8 has a UTF-16 form
	return encoded
}

// Each of these ways to save the same three flights must give the same table, with and without a key to go by.
func TestFilesAsPeopleSaveThem(t *testing.T) {
	const (
		header = "flight,dest,dep_delay,note\n"
		body   = "UA1545,IAH,2,\"late, \"\"gate\"\"\nchange\"\nAA1141,MIA,-2,é\nB6725,BQN,,x\n"
		clean  = header + body
		lines  = `{"flight":"UA1545","dest":"IAH","dep_delay":2,"note":"late, \"gate\"\nchange"}
{"flight":"AA1141","dest":"MIA","dep_delay":-2,"note":"é"}
{"flight":"B6725","dest":"BQN","dep_delay":null,"note":"x"}
`
		want = "0000000001 data:dep_delay=2 data:dest=IAH data:flight=UA1545 data:note=late, \"gate\"\nchange\n" +
			"0000000002 data:dep_delay=-2 data:dest=MIA data:flight=AA1141 data:note=é\n" +
			"0000000003 data:dest=BQN data:flight=B6725 data:note=x"
	)
	separated := func(by string) string { return strings.NewReplacer("late,", "late,", ",", by).Replace(clean) }
	ended := func(by string) string { return strings.NewReplacer("\nchange", "\nchange", "\n", by).Replace(clean) }
	indented := strings.NewReplacer(`{"`, "{\n  \"", `,"`, ",\n  \"", "}", "\n}").Replace(lines)
	store := nodetest.Open(t)
	for name, file := range map[string]string{
		"clean":                  clean,
		"gzip":                   gzipped(clean),
		"byte-order mark":        "\ufeff" + clean,
		"UTF-16LE with tabs":     utf16(separated("\t"), unicode.LittleEndian),
		"UTF-16BE":               utf16(clean, unicode.BigEndian),
		"CRLF after records":     ended("\r\n"),
		"CR":                     ended("\r"),
		"no final line end":      strings.TrimSuffix(clean, "\n"),
		"semicolons":             separated(";"),
		"bars":                   separated("|"),
		"sep line":               "sep=;\r\n" + separated(";"),
		"spaces after commas":    separated(", "),
		"spaces before numbers":  "\"flight\",\"dest\",\"dep_delay\",\"note\"\n" + strings.NewReplacer("late,", "late,", ",,", ",, ", ",", ", ").Replace(body),
		"spaces after lines":     ended(" \n"),
		"trailing separators":    ended(",\n"),
		"blank rows":             "\n" + ended("\n\n  \n,,,\n"),
		"spaces in the header":   " flight , dest,dep_delay\u00a0,\"note \"\n" + body,
		"title":                  "Flights\n" + clean,
		"padded title":           "Flights,,,\n,,,\n" + clean,
		"title with a comma":     "Flights, January\n\n" + clean,
		"title above semicolons": "Flights, January\n" + separated(";"),
		"details above":          "Exported,2013-01-02,,\nflight,all,,\n,,,\n" + clean,
		"JSON Lines":             lines,
		"JSON Lines on Windows":  utf16(strings.ReplaceAll(lines, "}\n", "} \r\n\r\n"), unicode.LittleEndian),
		"JSON Lines with a mark": gzipped("\ufeff" + lines),
		"indented JSON":          indented,
		"JSON array":             "[\n" + strings.Replace(indented, "}\n", "},\n", 2) + "]\n",
		"JSON array on one line": "[" + strings.Replace(lines, "}\n", "},", 2) + "]",
	} {
		t.Run(name, func(t *testing.T) {
			numbered, byFlight := newName(), newName()
			mustImport(t, store, numbered, file, options{})
			expectTable(t, store, numbered, want)
			mustImport(t, store, byFlight, file, keyed("FLIGHT"))
			rows := strings.Split("\n"+want, "\n000000000")
			expectTable(t, store, byFlight, "AA1141"+rows[2][1:]+"\nB6725"+rows[3][1:]+"\nUA1545"+rows[1][1:])
		})
	}
}

func TestDoubtfulLinesGetANote(t *testing.T) {
	const flights = "UA1545,1400\nUA1714,1416\nAA1141,1089\n"
	store := nodetest.Open(t)
	for file, want := range map[string]string{
		"flight,distance\n" + flights:                  "",
		"January\nflight,distance\n" + flights:         "took line 2 as the header",
		"flight,distance\n-,miles\n" + flights:         "line 2 has text where the others have numbers",
		"flight,distance\n" + flights + "Total,3905\n": "line 5 looks like a row of totals",
		"flight,distance\n":                            "the file has no records",
	} {
		var notes string
		mustImport(t, store, newName(), file, options{Notify: func(note string) { notes += note }})
		if !strings.HasPrefix(notes, want) || (want == "" && notes != "") {
			t.Errorf("%q: got the notes %q, want %q", file, notes, want)
		}
	}
}

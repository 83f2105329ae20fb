package transfer

import (
	"sync"

	"rsc.io/binaryregexp"

	"github.com/tartandb/tartan/model"
)

// foreignFormats are those that an import does not read, and would otherwise take for text in some other encoding.
var foreignFormats = []struct{ start, name, remedy string }{
	{`PK\x03\x04`, "a workbook or a zip archive", "save the sheet as CSV, or unpack it"},
	{`\xd0\xcf\x11\xe0`, "an Excel 97 workbook or another Office file", "save the sheet as CSV"},
	{`ORC.{0,16}[\x00-\x08]`, "ORC", "convert it to Parquet, as with pyarrow.parquet.write_table(pyarrow.orc.read_table(FILE), OUT)"},
	{`ARROW1\x00`, "Arrow (Feather)", "convert it to Parquet, as with pyarrow.parquet.write_table(pyarrow.ipc.open_file(FILE).read_all(), OUT)"},
	{`\xff\xff\xff\xff`, "an Arrow stream", "convert it to Parquet, as with pyarrow.parquet.write_table(pyarrow.ipc.open_stream(FILE).read_all(), OUT)"},
	{`PARE.{0,64}[\x00-\x08]`, "encrypted Parquet", "write it again without encryption"},
	{`SQLite format 3\x00`, "a SQLite database", `export a table with sqlite3 -csv -header FILE "SELECT * FROM name"`},
	{`.{8}DUCK.\x00`, "a DuckDB database", "export a table with COPY name TO 'out.parquet'"},
	{`PGDMP[\x00-\x08]|--\r?\n-- PostgreSQL database`, "a PostgreSQL dump", `restore it, and export a table with \copy name TO 'out.csv' CSV HEADER`},
	{`PGCOPY\n\xff`, "PostgreSQL's binary COPY format", `export the table with \copy name TO 'out.csv' CSV HEADER`},
	{`(/\*M?![^\n]*\n)?-- (MySQL|MariaDB) dump`, "a MySQL dump", "restore it, and export a table with SELECT ... INTO OUTFILE"},
	{`SEQ[\x04-\x06]|RCF\x01`, "a Hadoop SequenceFile or RCFile", "write the table as Parquet from Hive or Spark"},
	{`\x89HDF\r\n|\x93NUMPY|\x80[\x02-\x05]`, "HDF5, a NumPy array or a Python pickle", "load it in Python, and save it with DataFrame.to_parquet"},
	{`(RDX[23]\n)?X\n\x00\x00\x00`, "R's own format", "load it in R, and save it with write.csv"},
	{`\$FL[23]@|<stata_dta>|\x00{12}\xc2\xea\x81\x60`, "an SPSS, Stata or SAS file", "save it as CSV from that program"},
	{`%PDF-`, "a PDF", "copy its table into a CSV file"},
	{`(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)[\s>]`, "XML or HTML", "convert it to CSV or JSON Lines"},
	{`.{257}ustar[\x00 ]`, "a tar archive", "unpack it with tar xf, and import the folder"},
	{`7z\xbc\xaf\x27\x1c|Rar!\x1a\x07`, "a 7-Zip or RAR archive", "unpack it"},
	{`\x04\x22\x4d\x18`, "compressed with LZ4", "unpack it with lz4 -d"},
	{`\xff\x06\x00\x00sNaPpY`, "compressed with Snappy", "unpack it, or write it again with gzip or zstd"},
	{`\x78\x9c`, "compressed with zlib, as Hadoop's .deflate files are", "unpack it with hadoop fs -text, or pigz -dz"},
	{`\xff\xfe\x00\x00|\x00\x00\xfe\xff`, "UTF-32 text", "convert it with iconv -f utf-32 -t utf-8"},
	{`([^\n]*\n)?[ :|+]*---[-: ]*[+|][-: |+]*\r?\n`, "a table drawn as text, as by psql, mysql or Markdown",
		"write it as CSV, with psql --csv, or with tabs, with mysql --batch"},
}

// checkForeign refuses a file by the name of its format, given its first bytes.
func checkForeign(start []byte) error {
	for i, pattern := range foreignPatterns() {
		if pattern.Match(start) {
			return model.ErrInvalid.Errorf("the file is %s; %s", foreignFormats[i].name, foreignFormats[i].remedy)
		}
	}
	return nil
}

var foreignPatterns = sync.OnceValue(func() (patterns []*binaryregexp.Regexp) {
	for _, format := range foreignFormats {
		patterns = append(patterns, binaryregexp.MustCompile(`(?s)^(`+format.start+`)`))
	}
	return patterns
})

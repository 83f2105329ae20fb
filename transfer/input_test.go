package transfer_test

import (
	"archive/tar"
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/transfer"
)

const twoPeople = "id,name\n1,ann\n2,bob\n"

func compressed(t *testing.T, name, text string) string {
	var file bytes.Buffer
	compress, err := transfer.CompressorOf(name, false)
	if err != nil {
		t.Fatal(err)
	}
	packer, err := compress(&file)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(packer, text); err != nil || packer.Close() != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestCompressedFilesLoadWholeOrNotAtAll(t *testing.T) {
	store := nodetest.Open(t)
	files := map[string]string{
		".bz2": "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\xa9\xbf\x73\x44\x00\x00\x07\x59\x00\x00\x10\x00\x04\x30\x00\x36\x23\xa0\x00\x22" +
			"\x81\xe2\x32\x10\x34\x0d\x04\xd0\x34\x74\x14\xe3\x82\x11\xd7\x82\xee\x48\xa7\x0a\x12\x15\x37\xee\x68\x80",
	}
	for _, name := range []string{".gz", ".zst", ".xz"} {
		files[name] = compressed(t, name, twoPeople)
	}
	for name, file := range files {
		table := newName()
		mustImport(t, store, table, file+file, options{Dialect: transfer.Dialect{SkipHeaders: true}})
		if rows := readAll(t, store, table, 1); len(rows) != 4 {
			t.Errorf("two %s streams gave %d rows", name, len(rows))
		}
		for length := 10; length < len(file); length++ {
			if result, err := transfer.Import(t.Context(), store, newName(), strings.NewReader(file[:length]), options{}); err == nil {
				t.Errorf("%d of the %d bytes of %s gave %+v", length, len(file), name, result)
			}
		}
	}
}

func TestOtherFormatsAreRefusedByName(t *testing.T) {
	store := nodetest.Open(t)
	var archive bytes.Buffer
	if err := tar.NewWriter(&archive).WriteHeader(&tar.Header{Name: "a.csv"}); err != nil {
		t.Fatal(err)
	}
	type id struct{ ID int }
	for file, want := range map[string]string{
		"ORC\n\x06\x12\x04\x08\xff":                      "is ORC",
		"ARROW1\x00\x00\xff\xff":                         "is Arrow",
		"\xff\xff\xff\xff\x78\x00":                       "an Arrow stream",
		"SQLite format 3\x00\x10":                        "SQLite",
		"--\n-- PostgreSQL database dump\n--\n":          "PostgreSQL dump",
		"-- MySQL dump 10.13, for Linux\n":               "MySQL dump",
		"<!DOCTYPE html>\n<p>Not found, sorry":           "HTML",
		gzipped(archive.String()):                        "tar archive",
		gzipped("X\n\x00\x00\x00\x03"):                   "R's own",
		" id | name\n----+------\n  1 | ann\n":           "drawn as text",
		"| id | name |\n| --- | --- |\n| 1 | ann |\n":    "drawn as text",
		"+----+\n| id |\n+----+\n":                       "drawn as text",
		"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR":            "is binary",
		parquetOf(t, id{1}) + parquetOf(t, id{2}):        "joined end to end",
		parquetOf(t, id{1}) + parquetOf(t, id{2}, id{3}): "joined end to end",
		parquetOf(t, id{1}, id{2}) + parquetOf[id](t):    "joined end to end",
	} {
		for _, encoding := range []string{"", "windows-1252"} {
			_, err := transfer.Import(t.Context(), store, "t", strings.NewReader(file), options{Encoding: encoding})
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.20q: got %v, want %q", file, err, want)
			}
		}
	}
	mustImport(t, store, "t", parquetOf(t, struct{ S string }{"PAR1PAR1"}), options{})
}

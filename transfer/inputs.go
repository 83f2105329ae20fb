package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer/internal/record"
)

// lineBits is the part of a position that holds the line. The rest is the number of the file.
const lineBits = 40

// position is where a record is among the files of an import. Positions sort as the records are read.
func (in *input) position(line int64) int64 { return int64(in.number)<<lineBits | line }

// inputs are the files of an import, which are read in turn as if they were one.
type inputs struct {
	files   []*input
	columns record.Columns // of them all
	first   *input         // that is not empty
}

func newInputs(files []File) *inputs {
	all := &inputs{}
	for number, file := range files {
		all.files = append(all.files, &input{File: file, number: number, several: len(files) > 1})
	}
	return all
}

// ownRows reports whether the files hold rows in Tartan's own shape.
func (all *inputs) ownRows() bool { return all.first != nil && all.first.ownRows }

// size is the length of all the files, or 0 if that is not known.
func (all *inputs) size() (bytes int64) {
	for _, in := range all.files {
		bytes += in.Size
	}
	return bytes
}

// where describes a position.
func (all *inputs) where(position int64) string {
	in := all.files[position>>lineBits]
	text := fmt.Sprint(in.unit(), " ", position&(1<<lineBits-1))
	if in.several {
		text += " of " + cmp.Or(in.Name, "standard input")
	}
	return text
}

// whereBoth describes two positions.
func (all *inputs) whereBoth(one, other int64) string {
	if len(all.files) == 1 {
		return fmt.Sprintf("%ss %d and %d", all.files[0].unit(), one, other)
	}
	return all.where(one) + " and " + all.where(other)
}

// notes lists what the user should know of the files. Parts that are alike give the same note, which is told once.
func (all *inputs) notes() (notes []string) {
	told := map[string]bool{}
	for _, in := range all.files {
		for _, note := range in.notes {
			if !told[note] {
				told[note], notes = true, append(notes, in.blame(errors.New(note)).Error())
			}
		}
	}
	return notes
}

// join adds an open file's columns to those of the import, and returns how its records are to be read.
func (all *inputs) join(in *input) (*columnMap, error) {
	if all.first = cmp.Or(all.first, in); in.ownRows != all.first.ownRows {
		return nil, model.ErrInvalid.Errorf("Tartan's own rows and flat records cannot be in one import; import %s by itself", all.first.Name)
	}
	m := &columnMap{input: in, all: &all.columns, renamed: map[string]string{}}
	if in.ownRows {
		return m, nil
	}
	for _, p := range in.partitions {
		// Hive writes the names of folders in lower case.
		if i := slices.IndexFunc(in.columns.Names(), func(name string) bool { return strings.EqualFold(name, p.column) }); i >= 0 {
			p.column = in.columns.Names()[i]
		} else {
			in.notes = append(in.notes, fmt.Sprintf("column %s is taken from the name of a folder", model.Quote(p.column)))
		}
		number, err := in.columns.Number(p.column)
		if err != nil {
			return nil, err
		}
		if !p.null {
			m.partitions = append(m.partitions, record.Field{Column: number, Text: p.value})
		}
	}
	if in.format != JSONLines {
		m.matchCase()
	}
	for _, name := range in.columns.Names() {
		if _, err := m.number(name); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// columnMap relates the columns of one file to those of the import. It does not change once records are being read.
type columnMap struct {
	input      *input
	all        *record.Columns
	renamed    map[string]string // to the letter case that an earlier file has
	partitions []record.Field    // for the records that have no value of their own
}

// matchCase pairs the file's new names with earlier ones that it lacks and that differ only in letter case.
func (m *columnMap) matchCase() {
	fresh := map[string]bool{}
	for _, name := range m.input.columns.Names() {
		fresh[name] = true
	}
	unmatched := map[string]string{}
	for _, name := range m.all.Names() {
		if !fresh[name] {
			unmatched[fold(name)] = name
		}
		delete(fresh, name)
	}
	for _, name := range m.input.columns.Names() {
		if earlier, found := unmatched[fold(name)]; found && fresh[name] {
			m.renamed[name] = earlier
			delete(unmatched, fold(name))
		}
	}
}

// number returns the number in the import of one of the file's columns.
func (m *columnMap) number(name string) (int, error) {
	return m.all.Number(cmp.Or(m.renamed[name], name))
}

package transfer

import (
	"slices"
	"strings"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer/internal/record"
)

// addBlock takes records that come as columns. It packs those as they are, unless some record needs a look of its own.
func (m *entryMaker) addBlock(line int64, vectors []*column.Vector) error {
	if m.packBlock(line, vectors) {
		return nil
	}
	var printer column.Printer
	var next record.Record
	for row := range vectors[0].Rows {
		next.Line, next.Fields = line+int64(row), next.Fields[:0]
		for number, v := range vectors {
			if v.Has(row) {
				next.Fields = append(next.Fields, record.Field{Column: number, Text: printer.Value(v, row)})
			}
		}
		if err := m.add(&next); err != nil {
			return err
		}
	}
	return nil
}

// packBlock reports false, and has done nothing, unless each record has a value and their keys ascend or are all missing.
func (m *entryMaker) packBlock(line int64, vectors []*column.Vector) bool {
	if !m.mayPack() || len(m.options.Nulls) > 0 {
		return false
	}
	p := m.held.packers.get(0)
	defer m.held.packers.put(p)
	rows, own := vectors[0].Rows, len(vectors)
	vectors, ok := m.withPartitions(&p.builder, vectors)
	if !ok {
		return false
	}
	keys, ok := m.blockKeys(vectors)
	stored, filled, size := m.storedColumns(vectors), column.NewBitmap(rows), 0
	for _, number := range stored {
		if filled.Or(vectors[number].Present); vectors[number].Present == nil {
			filled.SetRange(0, rows)
		}
		size, ok = size+vectors[number].Size(), ok && len(m.roles[number].name) <= maxPackedName
	}
	if !ok || filled.Count() < rows || size > 2*record.MaxBlockBytes {
		return false
	}
	m.endPart()
	positions := make([]int64, rows)
	for row := range positions {
		positions[row] = m.input.position(line + int64(row))
	}
	p.start(positions, keys)
	for _, number := range stored {
		role := &m.roles[number]
		role.stored, role.stated.silent = true, role.stated.silent || !role.typed || number >= own
		p.add(role.number, vectors[number])
	}
	m.addPacked(p, positions, keys)
	return true
}

// addPacked counts the records that a packer holds, and makes them the next part.
func (m *entryMaker) addPacked(p *packer, positions []int64, keys []string) {
	packed := part{packed: packedRows(p.data)}
	if m.tally.records += int64(len(positions)); keys != nil {
		packed.first, packed.last, m.tally.keyed = strings.Clone(keys[0]), strings.Clone(keys[len(keys)-1]), true
	} else if m.tally.unkeyed == 0 {
		m.tally.unkeyed = positions[0]
	}
	m.done = append(m.done, packed)
}

// withPartitions returns a vector for each of the file's columns and then of its folders'. It reports false if a column is both.
func (m *entryMaker) withPartitions(builder *column.Builder, own []*column.Vector) ([]*column.Vector, bool) {
	rows := own[0].Rows
	vectors := append(slices.Clip(own), slices.Repeat([]*column.Vector{column.Absent(rows)}, len(m.roles)-len(own))...)
	for _, field := range m.columns.partitions {
		if field.Column < len(own) || vectors[field.Column].Count > 0 {
			return nil, false
		}
		for row := range rows {
			builder.Add(row, field.Text)
		}
		vectors[field.Column] = builder.Build(rows)
	}
	return vectors, true
}

// storedColumns lists those that have a value, but for the one that is only the key.
func (m *entryMaker) storedColumns(vectors []*column.Vector) (numbers []int) {
	for number, v := range vectors {
		if v.Count > 0 && m.roles[number].name != record.KeyColumn {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// blockKeys returns keys that ascend, or nil if the records are numbered. It reports false if they are neither.
func (m *entryMaker) blockKeys(vectors []*column.Vector) (keys []string, ok bool) {
	sources := make([]*column.Vector, len(m.wanted))
	for number, role := range m.roles {
		if role.name == record.KeyColumn && (len(role.parts) == 0 || len(m.wanted) > 1) {
			return nil, false // it is stored wherever it differs from the key
		}
		for _, place := range role.parts {
			if sources[place] != nil || vectors[number].Present != nil {
				return nil, false
			}
			sources[place] = vectors[number]
		}
	}
	if slices.Contains(sources, nil) {
		return nil, len(m.options.Key) == 0
	}
	var printer column.Printer
	for row, previous := 0, ""; row < sources[0].Rows; row++ {
		for place, v := range sources {
			m.parts[place].Text = printer.Value(v, row)
		}
		m.makeRoom()
		key := m.join(m.parts)
		if key <= previous || len(key) > model.MaxKeyBytes {
			return nil, false
		}
		keys, previous = append(keys, key), key
	}
	return keys, true
}

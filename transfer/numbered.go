package transfer

import (
	"slices"

	"github.com/tartandb/tartan/sstable"
	"github.com/tartandb/tartan/transfer/internal/record"
)

// This file gives the records of a CSV file that has no keys straight to their columns. Making an entry of each, only to take
// it apart again, would cost as much as parsing it.

// takesNumbered reports whether the file's records are numbered, and need nothing but their fields stored.
func (m *entryMaker) takesNumbered() bool {
	const mostColumns = 1000
	return m.input.format != JSONLines && !m.input.format.Binary() && m.mayPack() && len(m.columns.partitions) == 0 &&
		len(m.options.Key) == 0 && len(m.roles) <= mostColumns &&
		!slices.ContainsFunc(m.roles, func(role columnRole) bool { return len(role.parts) > 0 || len(role.name) > maxPackedName })
}

// addNumbered reports false, and has done nothing, if the record has no value or is very large.
func (m *entryMaker) addNumbered(r *record.Record) bool {
	fields, size := r.Fields, 0
	if len(m.options.Nulls) > 0 {
		m.fields = slices.DeleteFunc(append(m.fields[:0], fields...), func(f record.Field) bool { return slices.Contains(m.options.Nulls, f.Text) })
		fields = m.fields
	}
	for i := range fields {
		size += 2 + len(fields[i].Text)
	}
	if size == 0 || size > record.MaxBlockBytes/4 {
		return false
	}
	if len(m.entries) > 0 || len(m.positions) == sstable.MaxGroupRows || m.entryBytes > record.MaxBlockBytes*3/4 {
		m.endPart()
	}
	if m.numbered == nil {
		m.numbered = m.held.packers.get(len(m.roles))
	}
	row, columns := int32(len(m.positions)), m.numbered.values
	for i := range fields {
		columns[fields[i].Column].add(row, fields[i].Text)
	}
	m.positions, m.entryBytes = append(m.positions, m.input.position(r.Line)), m.entryBytes+size
	return true
}

// endNumbered packs the records that addNumbered has taken.
func (m *entryMaker) endNumbered() {
	p := m.numbered
	if p == nil {
		return
	}
	defer m.held.packers.put(p)
	p.start(m.positions, nil)
	for i := range m.roles {
		if role := &m.roles[i]; p.addValues(i, role.number, len(m.positions)) {
			role.stored, role.stated.silent = true, true
		}
	}
	m.addPacked(p, m.positions, nil)
	m.numbered, m.positions, m.entryBytes = nil, m.positions[:0], 0
}

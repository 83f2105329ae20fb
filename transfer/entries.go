package transfer

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/shape"
	"github.com/tartandb/tartan/sstable"
	"github.com/tartandb/tartan/transfer/internal/record"
	"github.com/tartandb/tartan/transfer/internal/spool"
)

// maxRecordBytes leaves room in a request for the names that are added to a record's values.
const maxRecordBytes = model.MaxRequestBytes / 2

// tally is what reading some records has found.
type tally struct {
	records    int64
	emptyKeys  int64 // records skipped
	cellless   int64 // records skipped because they are only filler
	keyed      bool  // some record has a key
	unkeyed    int64 // the first position of a record that has none
	valueless  bool  // some record needs a marker
	blanks     bool  // some record has an empty field that is tracked
	statements map[int]statement
	stored     map[int]bool
	families   map[string]bool // of Tartan's own rows
}

func newTally() tally {
	return tally{stored: map[int]bool{}, statements: map[int]statement{}, families: map[string]bool{}}
}

func (t *tally) add(other tally) {
	t.records += other.records
	t.emptyKeys += other.emptyKeys
	t.cellless += other.cellless
	t.keyed, t.valueless, t.blanks = t.keyed || other.keyed, t.valueless || other.valueless, t.blanks || other.blanks
	for column, stated := range other.statements {
		stated.merge(t.statements[column])
		t.statements[column] = stated
	}
	if t.unkeyed == 0 {
		t.unkeyed = other.unkeyed
	}
	for column := range other.stored {
		t.stored[column] = true
	}
	for family := range other.families {
		t.families[strings.Clone(family)] = true
	}
}

// columnRole is what one of the file's columns is for.
type columnRole struct {
	name   string
	number int   // among the columns of the import
	parts  []int // its places in the key columns
	stored bool
	typed  bool // by the file's schema
	stated statement
	// filled and nulled are the last records, counting from 1, that had a value and a null for it.
	filled, nulled int
}

// entryMaker turns the records of one batch into parts, by way of entries unless they come as columns.
type entryMaker struct {
	options      *ImportOptions
	columns      *columnMap
	input        *input
	tracksBlanks bool
	held         *holding
	count        int      // of the records so far
	wanted       []string // the key columns, then those of the column key
	roles        []columnRole
	parts        []record.Field // of the current record, by place in wanted
	fields       []record.Field // of the current record, with the partition's
	buffer       []byte         // only ever appended to, so that entries can point into it
	entries      []spool.Entry  // of the open part
	entryBytes   int
	done         []part

	direct    bool    // takesNumbered
	numbered  *packer // holds the open part instead of entries, if not nil
	positions []int64 // of its records
	tally     tally
}

func newEntryMaker(options *ImportOptions, columns *columnMap, held *holding, tracksBlanks bool) *entryMaker {
	wanted := options.keyColumns()
	if len(wanted) == 0 {
		wanted = []string{record.KeyColumn}
	}
	return &entryMaker{
		options: options, columns: columns, input: columns.input, held: held, tracksBlanks: tracksBlanks,
		wanted: wanted, parts: make([]record.Field, len(wanted)), tally: newTally(),
	}
}

// parse returns the parts of a batch.
func (m *entryMaker) parse(batch record.Batch) ([]part, error) {
	if err := m.learnRoles(); err != nil {
		return nil, err
	}
	m.direct = m.takesNumbered()
	if err := batch(m.add); err != nil {
		return nil, err
	}
	m.endPart()
	for _, role := range m.roles {
		if m.tally.statements[role.number] = role.stated; role.stored {
			m.tally.stored[role.number] = true
		}
	}
	return m.done, nil
}

// mayPack reports whether the records are flat, and may yet turn out to need no sort.
func (m *entryMaker) mayPack() bool {
	return !m.input.ownRows && len(m.options.ColumnKey) == 0 && !m.tracksBlanks && !m.held.sorting.Load()
}

// endPart packs or sorts the entries so far.
func (m *entryMaker) endPart() {
	if m.endNumbered(); len(m.entries) == 0 {
		return
	}
	p, inOrder := part{first: strings.Clone(m.entries[0].Key), last: strings.Clone(m.entries[len(m.entries)-1].Key)}, m.mayPack()
	for i := 1; i < len(m.entries) && inOrder; i++ {
		key, previous := m.entries[i].Key, m.entries[i-1].Key
		inOrder = (key > previous && previous != "") || (key == "" && previous == "")
	}
	if inOrder {
		p.packed, inOrder = m.held.packers.packEntries(m.entries, m.columns.all.Names(), false)
	}
	if !inOrder {
		p.run = spool.NewRun(m.entries)
	}
	m.done, m.entries, m.entryBytes = append(m.done, p), m.entries[:0], 0
}

// makeRoom empties the buffer, without touching what has been taken from it.
func (m *entryMaker) makeRoom() {
	const slabBytes, spareBytes = 256 << 10, 4 << 10
	if cap(m.buffer)-len(m.buffer) < spareBytes {
		m.buffer = make([]byte, 0, slabBytes)
	}
	m.buffer = m.buffer[len(m.buffer):]
}

func (m *entryMaker) add(r *record.Record) error {
	if r.Vectors != nil {
		return m.addBlock(r.Line, r.Vectors)
	}
	if m.direct && m.addNumbered(r) {
		return nil
	}
	if (m.numbered != nil && !r.Filler) || len(m.entries) == sstable.MaxGroupRows || m.entryBytes > record.MaxBlockBytes*3/4 {
		m.endPart()
	}
	m.makeRoom()
	entry, skipped := spool.Entry{Line: m.input.position(r.Line)}, m.tally.emptyKeys+m.tally.cellless
	var err error
	switch m.count++; {
	case r.Filler:
		m.tally.cellless++
	case r.Row != nil:
		err = m.fromRow(&entry, r.Row)
	default:
		err = m.fromFields(&entry, r.Fields)
	}
	switch {
	case err != nil:
	case len(entry.Key) > model.MaxKeyBytes:
		err = model.ValidateKey(entry.Key)
	case len(entry.Payload) > maxRecordBytes:
		err = model.ErrTooLarge.Errorf("the record is over the limit of %d bytes", maxRecordBytes)
	case m.tally.emptyKeys+m.tally.cellless == skipped:
		m.entries, m.entryBytes = append(m.entries, entry), m.entryBytes+len(entry.Key)+len(entry.Payload)
		m.tally.records++
	}
	if err != nil {
		return fmt.Errorf("%s %d: %w", m.input.unit(), r.Line, err)
	}
	return nil
}

// take returns what has been appended to the buffer since the last take.
func (m *entryMaker) take() string {
	text := codec.String(m.buffer)
	m.buffer = m.buffer[len(m.buffer):]
	return text
}

func (m *entryMaker) emptyKey(what string, columns []string) error {
	if m.options.SkipEmptyKeys {
		m.tally.emptyKeys++
		return nil
	}
	if !m.input.ownRows {
		if err := checkPresent(m.input.columns.Names(), columns); err != nil {
			return model.ErrInvalid.Errorf("the %s is missing: so far %w; if only some records lack it, pass --skip-empty-keys", what, err)
		}
	}
	return model.ErrInvalid.Errorf("the %s (%s) is empty; pass --skip-empty-keys to leave out such records", what, strings.Join(columns, ", "))
}

func (m *entryMaker) fromRow(entry *spool.Entry, row *model.Write) error {
	if entry.Key, m.tally.keyed = row.Key, true; row.Key == "" {
		return m.emptyKey("key", []string{"key"})
	}
	if len(row.Mutations) == 0 {
		m.tally.cellless++
	}
	firstCell := 0
	for i := range row.Mutations {
		set := &row.Mutations[i]
		if err := checkCell(set.Qualifier, set.Value); err != nil {
			return err
		}
		m.buffer = binary.AppendVarint(codec.AppendText(codec.AppendText(m.buffer, set.Family), set.Qualifier), set.Timestamp)
		if i == 0 && set.Timestamp != model.ServerTime {
			firstCell = len(m.buffer)
		}
		m.buffer = codec.AppendText(m.buffer, set.Value)
		if i == 0 || set.Family != row.Mutations[i-1].Family {
			m.tally.families[set.Family] = true
		}
	}
	entry.Payload = m.take()
	entry.Subkey = entry.Payload[:firstCell]
	return nil
}

func checkCell(qualifier, value string) error {
	switch {
	case len(qualifier) > model.MaxQualifierBytes:
		return model.ErrTooLarge.Errorf("column name %s is over the limit of %d bytes", model.Quote(qualifier), model.MaxQualifierBytes)
	case len(value) > model.MaxValueBytes:
		return model.ErrTooLarge.Errorf("the value of %s is over the limit of %d bytes", model.Quote(qualifier), model.MaxValueBytes)
	}
	return nil
}

func (m *entryMaker) fromFields(entry *spool.Entry, fields []record.Field) error {
	fields, err := m.gather(fields)
	if err != nil {
		return err
	}
	keyParts := max(1, len(m.options.Key))
	entry.Key = m.join(m.parts[:keyParts])
	switch {
	case entry.Key != "":
		m.tally.keyed = true
	case len(m.options.Key) > 0:
		return m.emptyKey("key", m.options.Key)
	case m.tally.unkeyed == 0:
		m.tally.unkeyed = entry.Line
	}
	if len(m.options.ColumnKey) == 0 {
		return m.storeFlat(entry, fields)
	}
	if entry.Subkey = m.join(m.parts[keyParts:]); entry.Subkey == "" {
		return m.emptyKey("column key", m.options.ColumnKey)
	}
	m.storeObject(entry, fields)
	return checkCell(entry.Subkey, entry.Payload)
}

// gather drops the nulls, adds the partition's columns, and finds the parts of the keys.
func (m *entryMaker) gather(fields []record.Field) ([]record.Field, error) {
	clear(m.parts)
	own := len(fields)
	if len(m.columns.partitions) > 0 {
		m.fields = append(append(m.fields[:0], fields...), m.columns.partitions...)
		fields = m.fields
	}
	kept := fields[:0]
	for i, field := range fields {
		if field.Column >= len(m.roles) {
			if err := m.learnRoles(); err != nil {
				return nil, err
			}
		}
		role := &m.roles[field.Column]
		if field.Null || slices.Contains(m.options.Nulls, field.Text) {
			role.nulled = m.count
			continue
		}
		if i >= own {
			if role.filled == m.count {
				continue
			}
			role.stated.silent = true
		}
		kept, role.filled = append(kept, field), m.count
		for _, place := range role.parts {
			rival := m.parts[place]
			switch {
			case rival.Text == "" || role.name == m.wanted[place]:
				m.parts[place] = field
			case m.roles[rival.Column].name != m.wanted[place]:
				return nil, ambiguousColumn(m.wanted[place], m.roles[rival.Column].name, role.name)
			}
		}
	}
	return kept, nil
}

// learnRoles catches up with the file's columns. A name in another letter case counts unless the exact one is there.
func (m *entryMaker) learnRoles() error {
	names := m.input.columns.Names()
	for _, name := range names[len(m.roles):] {
		number, err := m.columns.number(name)
		if err != nil {
			return err
		}
		sqlType := m.input.columns.Type(len(m.roles))
		role := columnRole{name: name, number: number, typed: sqlType != "", stated: statement{sqlType: sqlType}}
		for place, wanted := range m.wanted {
			if name == wanted || (strings.EqualFold(name, wanted) && (m.input.format == JSONLines || !slices.Contains(names, wanted))) {
				role.parts = append(role.parts, place)
			}
		}
		m.roles = append(m.roles, role)
	}
	return nil
}

// join makes a key of its parts, or "" if all are empty. Escaping keeps different parts from making the same key.
func (m *entryMaker) join(parts []record.Field) string {
	if len(parts) == 1 || !slices.ContainsFunc(parts, func(part record.Field) bool { return part.Text != "" }) {
		return parts[0].Text
	}
	for i, part := range parts {
		if i > 0 {
			m.buffer = append(m.buffer, '#')
		}
		for _, c := range []byte(part.Text) {
			if c == '#' || c == '\\' {
				m.buffer = append(m.buffer, '\\')
			}
			m.buffer = append(m.buffer, c)
		}
	}
	return m.take()
}

func (m *entryMaker) storeFlat(entry *spool.Entry, fields []record.Field) error {
	for _, field := range fields {
		role := &m.roles[field.Column]
		if field.Text == entry.Key && role.name == record.KeyColumn {
			continue
		}
		if err := checkCell(role.name, field.Text); err != nil {
			return err
		}
		if role.stored = true; !role.typed && !role.stated.silent {
			role.stated.observe(m.input.format, &field)
		}
		m.buffer = codec.AppendText(binary.AppendUvarint(m.buffer, uint64(2*role.number)), field.Text)
	}
	if len(m.buffer) == 0 {
		m.tally.valueless = true
	}
	if m.tracksBlanks {
		m.appendBlanks()
	}
	entry.Payload = m.take()
	return nil
}

// appendBlanks notes the columns that the record leaves empty. A JSON object says nothing of a field that it does not have.
func (m *entryMaker) appendBlanks() {
	for i := range m.roles {
		if role := &m.roles[i]; role.filled != m.count && (role.nulled == m.count || m.input.format != JSONLines) {
			m.buffer, m.tally.blanks = binary.AppendUvarint(m.buffer, uint64(2*role.number+1)), true
		}
	}
}

func (m *entryMaker) storeObject(entry *spool.Entry, fields []record.Field) {
	opening := byte('{')
	for _, field := range fields {
		m.buffer = append(shape.AppendText(append(m.buffer, opening), m.roles[field.Column].name), ':')
		if opening = ','; field.Literal {
			m.buffer = append(m.buffer, field.Text...)
		} else {
			m.buffer = shape.Text.AppendBytes(m.buffer, field.Text)
		}
	}
	m.buffer = append(m.buffer, '}')
	entry.Payload = m.take()
}

package reference

import (
	"context"
	"encoding/binary"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/filter"
)

type rowToken struct{ key, token string }

// receipt remembers a write that had a token.
type receipt struct {
	write  model.Write
	result model.WriteResult
	clock  int64
}

// Write applies all the writes at one time, as the writes of one log entry are.
func (s *Store) Write(_ context.Context, name string, writes []model.Write) ([]model.WriteResult, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err := model.ValidateBatch(writes); err != nil {
		return nil, err
	}
	t, err := s.open(name, 1)
	if err != nil {
		return nil, err
	}
	results := make([]model.WriteResult, len(writes))
	for i := range writes {
		results[i] = t.write(&writes[i], s.clock)
	}
	return results, nil
}

func (t *table) write(w *model.Write, clock int64) model.WriteResult {
	if err := w.Validate(&t.schema); err != nil {
		return model.WriteResult{Err: err}
	}
	cells, matched := t.rows[w.Key], true
	if w.If != nil {
		if err := filter.ValidateCondition(w.If); err != nil {
			return model.WriteResult{Err: err}
		}
		matched = holds(w.If, &t.schema, w.Key, cells)
	}
	if first, found := t.receipts[rowToken{w.Key, w.Token}]; found && clock-first.clock <= model.TokenLifetime.Microseconds() {
		if !reflect.DeepEqual(first.write, kept(w)) {
			return model.WriteResult{Err: model.ErrInvalid.Errorf("the token belongs to another write")}
		}
		return first.result
	}
	mutations := w.Mutations
	if !matched {
		mutations = w.Else
	}
	row := draft{schema: &t.schema, cells: cells, now: clock}
	if t.schema.Milliseconds {
		row.now -= clock % 1000
	}
	for _, m := range mutations {
		if err := row.apply(m); err != nil {
			return model.WriteResult{Err: err}
		}
		row.cells = t.live(row.cells, clock)
		if err := checkTypes(&t.schema, row.cells); err != nil {
			return model.WriteResult{Err: err}
		}
	}
	t.rows[w.Key] = row.cells
	result := model.WriteResult{Matched: matched, Cells: row.modified}
	if w.Token != "" {
		t.receipts[rowToken{w.Key, w.Token}] = receipt{write: kept(w), result: result, clock: clock}
	}
	return result
}

// kept returns a copy of a write that its caller cannot change.
func kept(w *model.Write) model.Write {
	return model.Write{Mutations: append([]model.Mutation{}, w.Mutations...), If: w.If, Else: append([]model.Mutation{}, w.Else...)}
}

// draft is a row under change. It never writes into the slice that it started from.
type draft struct {
	schema   *model.Table
	now      int64 // the server's timestamp
	cells    []model.Cell
	modified []model.Cell // the last cell that an increment or an append wrote in each column
}

func (d *draft) apply(m model.Mutation) error {
	target := model.Cell{Family: m.Family, Qualifier: m.Qualifier, Timestamp: m.Timestamp, Value: m.Value}
	target.Timestamp = d.timestamp(target, m)
	switch m.Kind {
	case model.MutationSet:
		d.cells = put(d.cells, target)
	case model.MutationDeleteVersions:
		d.cells = where(d.cells, func(c model.Cell) bool { return !sameColumn(c, target) || !m.Times.Contains(c.Timestamp) })
	case model.MutationDeleteColumns:
		d.cells = where(d.cells, func(c model.Cell) bool { return c.Family != m.Family || !m.Qualifiers().Contains(c.Qualifier) })
	case model.MutationDeleteRow:
		d.cells = nil
	case model.MutationAggregate:
		return d.accumulate(target, m.Delta)
	default:
		return d.modify(target, m)
	}
	return nil
}

// timestamp returns where a set or an aggregate goes: where the next read finds it, unless the caller chose an older time.
func (d *draft) timestamp(target model.Cell, m model.Mutation) int64 {
	newest := model.Cell{Timestamp: -1}
	if i := slices.IndexFunc(d.cells, func(c model.Cell) bool { return sameColumn(c, target) }); i >= 0 {
		newest = d.cells[i]
	}
	above := min(newest.Timestamp+1, model.MaxTimestamp)
	if m.Timestamp == model.ServerTime {
		if newest.Timestamp > d.now && m.Kind == model.MutationSet && !d.schema.Milliseconds {
			return above
		}
		return max(d.now, newest.Timestamp)
	}
	hiddenByRounding := newest.Timestamp > m.Timestamp && newest.Timestamp/1000*1000 == m.Timestamp
	if !m.IsRounded() || !hiddenByRounding || m.Timestamp < d.now-time.Hour.Microseconds() {
		return m.Timestamp
	}
	if newest.Value == m.Value || above%1000 == 0 {
		return newest.Timestamp
	}
	return above
}

func (d *draft) accumulate(target model.Cell, input int64) error {
	family, err := d.schema.Family(target.Family)
	if err != nil {
		return err
	}
	for _, cell := range d.cells {
		if order(cell, target) == 0 {
			input = family.Aggregate.Fold(fromBigEndian(cell.Value), input)
		}
	}
	target.Value = toBigEndian(input)
	d.cells = put(d.cells, target)
	return nil
}

func (d *draft) modify(target model.Cell, m model.Mutation) (err error) {
	var newest *string
	target.Timestamp = d.now
	if i := slices.IndexFunc(d.cells, func(c model.Cell) bool { return sameColumn(c, target) }); i >= 0 {
		newest, target.Timestamp = &d.cells[i].Value, max(d.now, d.cells[i].Timestamp)
	}
	switch m.Kind {
	case model.MutationIncrement:
		target.Value, err = addDecimal(newest, m.Delta)
	case model.MutationIncrementInt64:
		target.Value, err = addBigEndian(newest, m.Delta)
	default:
		target.Value, err = appendBytes(newest, m.Value)
	}
	if err != nil {
		return err
	}
	d.cells = put(d.cells, target)
	d.modified = put(where(d.modified, func(c model.Cell) bool { return !sameColumn(c, target) }), target)
	return nil
}

func addDecimal(value *string, delta int64) (string, error) {
	sum := new(big.Int)
	if value != nil {
		if _, ok := sum.SetString(*value, 10); !ok || !sum.IsInt64() {
			return "", model.ErrFailedPrecondition.Errorf("%s is not a decimal integer", model.Quote(*value))
		}
	}
	if !sum.Add(sum, big.NewInt(delta)).IsInt64() {
		return "", model.ErrFailedPrecondition.Errorf("the counter would overflow")
	}
	return sum.String(), nil
}

var decimalText = regexp.MustCompile(`^[-+]?[0-9]+$`)

func addBigEndian(value *string, delta int64) (string, error) {
	if value == nil {
		return toBigEndian(delta), nil
	}
	if len(*value) != 8 || decimalText.MatchString(*value) {
		return "", model.ErrFailedPrecondition.Errorf("%s is not a big-endian counter", model.Quote(*value))
	}
	return toBigEndian(fromBigEndian(*value) + delta), nil
}

func appendBytes(value *string, suffix string) (string, error) {
	if value == nil {
		return suffix, nil
	}
	if len(*value)+len(suffix) > model.MaxValueBytes {
		return "", model.ErrTooLarge.Errorf("the value would be over the limit")
	}
	return *value + suffix, nil
}

func toBigEndian(n int64) string       { return string(binary.BigEndian.AppendUint64(nil, uint64(n))) }
func fromBigEndian(value string) int64 { return int64(binary.BigEndian.Uint64([]byte(value))) }

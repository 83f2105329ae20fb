package lsm

import (
	"context"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/filter"
)

// rowTest evaluates a valid model.Condition on rows of one state. Each test of cells has a reader of its own, which reads only
// what that test needs, and only once the parts before it have left the answer open.
//
// For "credit >= 20 and not banned" in a scan of the names, there are three readers: the scan's, one over the column credit and
// one over banned. In an ascending scan they move forward side by side, so a row costs no seek.
type rowTest struct {
	condition *model.Condition
	parts     []rowTest

	reader *reader // nil until it is needed
	passed bool    // some cell of the row has
	digest model.RowDigest
}

// testScope is what all the parts of a rowTest share.
type testScope struct {
	ctx    context.Context
	engine *Engine
	state  *state
	// ascending promises that keys rise and mostly follow one another. The rows end at until, if that is known.
	ascending bool
	until     string
	failure   error // of storage, as opposed to a filter's
}

// holds returns an error of storage, which it also leaves in the scope, or of a filter.
func (t *rowTest) holds(scope *testScope, key string) (bool, error) {
	holds, err := t.evaluate(scope, key)
	return holds != t.condition.Negate, err
}

func (t *rowTest) evaluate(scope *testScope, key string) (bool, error) {
	c := t.condition
	if c.Kind != model.ConditionAll && c.Kind != model.ConditionAny {
		return t.testCells(scope, key)
	}
	if t.parts == nil {
		t.parts = make([]rowTest, len(c.Parts))
		for i := range t.parts {
			t.parts[i].condition = &c.Parts[i]
		}
	}
	decisive := c.Kind == model.ConditionAny
	for i := range t.parts {
		if holds, err := t.parts[i].holds(scope, key); err != nil || holds == decisive {
			return decisive, err
		}
	}
	return !decisive, nil
}

func (t *rowTest) testCells(scope *testScope, key string) (_ bool, err error) {
	first := t.reader == nil
	if first {
		if err := t.open(scope); err != nil {
			return false, err
		}
	}
	if t.passed, t.digest = false, (model.RowDigest{}); len(t.reader.scanners) > 0 {
		if scope.ascending {
			err = t.reader.readNext(key, scope.until, first)
		} else {
			err = t.reader.readKey(key)
		}
		scope.failure = t.reader.failure
	}
	if t.condition.Kind == model.ConditionUnchanged {
		return t.digest.Sum() == t.condition.Digest, err
	}
	return t.passed, err
}

// open leaves the reader with no scanner if no cell can pass.
func (t *rowTest) open(scope *testScope) error {
	c := t.condition
	t.reader = acquireReader(scope.engine)
	t.reader.condition = c.Kind != model.ConditionUnchanged
	read := model.Read{Columns: c.Columns}
	var take func(model.Row) error
	switch c.Kind {
	case model.ConditionUnchanged:
		take = func(row model.Row) error { t.digest.Add(row.Cells); return nil }
	case model.ConditionNumber:
		family, err := scope.state.schema.Family(c.Columns[0].Family)
		if err != nil {
			return err
		}
		number := filter.NewNumberTest(c)
		take = func(row model.Row) error { t.passed = number.Passes(family, row.Cells[0].Value); return nil }
	default:
		read = model.Read{Versions: model.AllVersions, Filter: c.Filter}
		take = func(model.Row) error { t.passed = true; return nil }
	}
	_, err := t.reader.prepare(scope.ctx, scope.state, &read, take)
	return err
}

// release returns the readers, and the stored bytes that they used.
func (t *rowTest) release() (bytesRead int64) {
	if t.reader != nil {
		bytesRead = t.reader.cost().BytesRead
		t.reader.release()
	}
	for i := range t.parts {
		bytesRead += t.parts[i].release()
	}
	return bytesRead
}

// stepsBeforeSeek is how many rows readNext passes over one by one.
const stepsBeforeSeek = 4

// readNext is readKey for a key that comes after the last one, and usually soon after.
func (r *reader) readNext(key, until string, first bool) error {
	for _, s := range r.scanners {
		if first {
			s.SeekRows(key, until)
		}
		for steps := 0; ; steps++ {
			next, has := s.NextRow()
			if !has || next >= key {
				break
			} else if steps < stepsBeforeSeek {
				s.LeaveRow(next)
			} else {
				s.SeekRows(key, until)
			}
		}
		if r.check(s) != nil {
			return r.failure
		}
	}
	return r.readRow(key)
}

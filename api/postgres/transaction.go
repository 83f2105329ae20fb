package postgres

import (
	"maps"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/syntax"
)

// The statuses of a transaction, as ReadyForQuery gives them.
const (
	idle   = 'I'
	open   = 'T'
	failed = 'E'
)

// maxSavepoints bounds what a session keeps for them.
const maxSavepoints = 1000

// transaction is the block between BEGIN and COMMIT. Nothing is written and each query sees what was committed before it began,
// so all there is to undo is the settings.
type transaction struct {
	settings
	status     byte
	savepoints []savepoint // the first is the start of the block, and has no name
}

type savepoint struct {
	name             string
	current, lasting map[string]string
}

func newTransaction(starting map[string]string) transaction {
	return transaction{settings: settings{starting: starting, current: starting, lasting: starting}, status: idle}
}

func (t *transaction) fail() {
	if t.status == open {
		t.status = failed
	}
}

// admits refuses all but the way out of a block that has had an error.
func (t *transaction) admits(verb syntax.Verb) error {
	if t.status == failed && verb != syntax.Commit && verb != syntax.Rollback && verb != syntax.RollbackTo {
		return refuse(inFailedTransaction, "the transaction has had an error, so it takes nothing until ROLLBACK")
	}
	return nil
}

// command runs one that is about the block or the settings, and returns its tag.
func (t *transaction) command(c *syntax.Command) (tag string, err error) {
	switch c.Verb {
	case syntax.Begin:
		if err = t.set(c.Options, true); err == nil && t.status == idle {
			t.status, t.savepoints = open, []savepoint{{"", t.current, t.lasting}}
		}
	case syntax.Commit, syntax.Rollback:
		if t.status == failed {
			t.end(false)
			return "ROLLBACK", nil
		}
		t.end(c.Verb == syntax.Commit)
	case syntax.Savepoint, syntax.Release, syntax.RollbackTo:
		err = t.savepoint(c.Verb, c.Name)
	case syntax.Set:
		err = t.set(c.Options, c.Local)
	case syntax.Reset:
		t.reset(c.Name, c.Local)
	}
	return c.Tag, err
}

func (t *transaction) end(commit bool) {
	if !commit && t.savepoints != nil {
		t.lasting = t.savepoints[0].lasting
	}
	if t.status, t.savepoints = idle, nil; !maps.Equal(t.current, t.lasting) {
		t.current, t.unreported = t.lasting, true
	}
}

func (t *transaction) savepoint(verb syntax.Verb, name string) error {
	if t.status == idle {
		return refuse(noActiveTransaction, "savepoints are only for a transaction, so BEGIN one first")
	}
	if verb == syntax.Savepoint {
		if len(t.savepoints) > maxSavepoints || len(name) > maxSettingBytes {
			return model.ErrTooLarge.Errorf("a transaction has at most %d savepoints, with names of %d bytes", maxSavepoints, maxSettingBytes)
		}
		t.savepoints = append(t.savepoints, savepoint{strings.Clone(name), t.current, t.lasting})
		return nil
	}
	for i, s := range slices.Backward(t.savepoints[1:]) {
		switch {
		case s.name != name:
			continue
		case verb == syntax.Release:
			t.savepoints = t.savepoints[:i+1]
		default:
			t.savepoints, t.status = t.savepoints[:i+2], open
			t.current, t.lasting, t.unreported = s.current, s.lasting, true
		}
		return nil
	}
	return refuse(invalidSavepoint, "there is no savepoint %s", model.Quote(name))
}

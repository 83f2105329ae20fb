package layer

import (
	"errors"
	"fmt"

	"github.com/tartandb/tartan/model"
)

// Damage is a model.ErrCorrupt that knows which rows of a family it keeps from being read.
type Damage struct {
	Rows  model.Range
	cause error
}

func (d *Damage) Error() string {
	return fmt.Sprintf("%s; this affects the keys %s", d.cause.Error(), d.Rows)
}

func (d *Damage) Unwrap() error { return d.cause }

// Affecting says which rows an error affects, in place of what it said before. It returns any error but ErrCorrupt as it is.
func Affecting(rows model.Range, err error) error {
	if damage, known := err.(*Damage); known { //nolint:errorlint // what wraps one must be kept
		err = damage.cause
	}
	if err == nil || !errors.Is(err, model.ErrCorrupt) {
		return err
	}
	return &Damage{Rows: rows, cause: err}
}

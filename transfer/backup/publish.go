package backup

import (
	"context"
	"errors"
	"fmt"

	"github.com/tartandb/tartan/internal/retry"
	"github.com/tartandb/tartan/model"
)

const (
	// maxDrops allows for a program that creates the table again the moment that it is gone.
	maxDrops = 3
	// publishPatience is how long one step is tried. It is within the hidden table's lease, which an interrupt stops renewing.
	publishPatience = model.TemporaryLease / 2
)

// publish gives the hidden table its name. Neither an interrupt nor a passing failure stops it, since the name may stand empty in
// between.
func (f *filler) publish(ctx context.Context, replace bool) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ctx, schema := context.WithoutCancel(ctx), &f.restored.Schema
	err, drops := persist(ctx, f.rename), 0
	for ; replace && errors.Is(err, model.ErrAlreadyExists) && drops < maxDrops; drops++ {
		err = persist(ctx, func(ctx context.Context) error { return f.store.DropTable(ctx, schema.Name) })
		if err == nil || errors.Is(err, model.ErrNotFound) {
			err = persist(ctx, f.rename)
		}
	}
	if err != nil && drops > 0 {
		return fmt.Errorf("%w\nThe table that it was to replace may have been dropped. Restore again, or undrop that if it had a history", err)
	}
	if err != nil || (!schema.Protected && schema.History == 0) {
		return err
	}
	return persist(ctx, func(ctx context.Context) error {
		_, err := f.store.AlterTable(ctx, schema.Name, model.Alteration{Protected: &schema.Protected, History: &schema.History})
		return err
	})
}

// rename can be repeated. If an attempt that failed has taken effect, the table under the name is this one, and must not be dropped.
func (f *filler) rename(ctx context.Context) error {
	_, err := f.store.RenameTable(ctx, f.table.Name(), f.restored.Schema.Name)
	if err == nil {
		return nil
	}
	holder, failure := f.store.DescribeTable(ctx, f.restored.Schema.Name)
	switch {
	case failure == nil && holder.ID == f.id:
		return nil
	case transient(failure):
		return failure
	}
	return err
}

// persist repeats a step while its failure is transient, for up to publishPatience.
func persist(ctx context.Context, step func(context.Context) error) error {
	backoff := retry.Backoff{Patience: publishPatience}
	for {
		err := step(ctx)
		if !transient(err) {
			return err
		}
		if err := backoff.Pause(ctx, err); err != nil {
			return err
		}
	}
}

// transient reports whether work that is safe to repeat may succeed the next time.
func transient(err error) bool {
	return errors.Is(err, model.ErrUnavailable) || errors.Is(err, model.ErrBusy) || errors.Is(err, model.ErrOutcomeUnknown)
}

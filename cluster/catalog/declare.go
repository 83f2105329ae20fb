package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
)

// To declare a type for a column that may hold values takes two versions of the schema. The first only proposes the type,
// which makes every region refuse the writes that do not fit it. The stored values are then read, and no misfit can appear
// behind that read. The second version makes the whole alteration, or else withdraws the proposal.
//
// Nothing relies on a proposed type, so anyone may withdraw it at any time. Upkeep does when its node has stopped.

// declarationPoll is how often a declaration looks whether the one before it has ended.
const declarationPoll = 50 * time.Millisecond

var (
	errUnchecked        = errors.New("the stored values have not been checked against a new type")
	errOtherDeclaration = errors.New("the table's declaration is another")
)

// alter applies an alteration to the record. It is errUnchecked unless each type that needs a check is among those that
// the declaration checked has proposed. The zero claim has proposed none.
func (r *Record) alter(alteration model.Alteration, checked claim) error {
	altered, err := r.Schema.Altered(alteration)
	if err != nil {
		return err
	}
	needed, columns := r.Schema.Proposing(&altered)
	sameProposals := func(a, b model.Family) bool { return maps.Equal(a.Proposed, b.Proposed) }
	own := checked != claim{} && checked == r.Declaring
	if len(columns) > 0 && (!own || !slices.EqualFunc(needed.Families, r.Schema.Families, sameProposals)) {
		return errUnchecked
	}
	if own {
		altered, r.Declaring = altered.WithoutProposals(), claim{}
	}
	r.Schema, r.Learned = altered, r.Learned.After(alteration, &altered)
	return nil
}

// declare makes an alteration whose types the stored values must be checked against.
func (s *Schemas) declare(ctx context.Context, name string, alteration model.Alteration) (model.Table, error) {
	// A first check, with nothing proposed, keeps a declaration that is bound to fail from refusing anyone's writes.
	record, err := s.tables.Get(ctx, name)
	if err != nil {
		return model.Table{}, err
	}
	proposal, columns, err := propose(&record.Schema, alteration)
	if err == nil {
		err = s.checkStored(ctx, &proposal, columns)
	}
	if err != nil {
		return model.Table{}, err
	}

	own := s.claims.start()
	defer s.claims.end(own)
	table, err := s.declareAs(ctx, own, name, alteration)
	if err != nil {
		ctx, cancel := task.WithTimeout(context.WithoutCancel(ctx), 5*s.options.ElectionTimeout)
		defer cancel()
		_ = s.withdraw(ctx, name, own) // upkeep tries again
	}
	return table, err
}

func propose(table *model.Table, alteration model.Alteration) (model.Table, []model.Columns, error) {
	altered, err := table.Altered(alteration)
	if err != nil {
		return model.Table{}, nil, err
	}
	proposal, columns := table.Proposing(&altered)
	proposal.Version++
	return proposal, columns, nil
}

func (s *Schemas) declareAs(ctx context.Context, own claim, name string, alteration model.Alteration) (model.Table, error) {
	var columns []model.Columns
	begin := func(next *Record) (err error) {
		if next.Declaring != (claim{}) {
			return errOtherDeclaration
		}
		next.Declaring = own
		next.Schema, columns, err = propose(&next.Schema, alteration)
		return err
	}
	proposal, err := s.changeSchema(ctx, name, begin)
	for errors.Is(err, errOtherDeclaration) {
		if err = task.Sleep(ctx, declarationPoll); err == nil {
			proposal, err = s.changeSchema(ctx, name, begin)
		}
	}
	if errors.Is(err, model.ErrOutcomeUnknown) { // the proposal is withdrawn either way
		return model.Table{}, model.ErrUnavailable.Errorf("table %q is unchanged, since its catalog or a region could not be reached", name)
	}
	if err == nil {
		err = s.checkStored(ctx, &proposal, columns)
	}
	if err != nil {
		return model.Table{}, err
	}
	table, err := s.changeSchema(ctx, name, func(next *Record) error { return next.alter(alteration, own) })
	if errors.Is(err, errUnchecked) {
		err = model.ErrUnavailable.Errorf("the types were not declared, since table %q changed while its values were checked; try again", name)
	}
	return table, err
}

// checkStored reads the newest version of the columns in every row.
func (s *Schemas) checkStored(ctx context.Context, proposal *model.Table, columns []model.Columns) error {
	if len(columns) == 0 {
		return nil
	}
	_, err := s.tables.store.rows.Read(ctx, proposal, model.Read{Columns: columns}, proposal.CheckProposals)
	return err
}

// checkEnforceable refuses declared types while some node would apply the writes that the others refuse, and a history
// while some node would not record it.
func (s *Schemas) checkEnforceable(table *model.Table) error {
	if table.History != 0 && !s.options.Version.Allows(version.V2) {
		return model.ErrFailedPrecondition.Errorf("a table can have a history only once every node of the cluster has been upgraded")
	}
	if s.options.Version.Allows(version.V2) || !slices.ContainsFunc(table.Families, func(f model.Family) bool { return f.Typed() }) {
		return nil
	}
	return model.ErrFailedPrecondition.Errorf("types can be declared only once every node of the cluster has been upgraded")
}

// withdraw ends a declaration that has not succeeded.
func (s *Schemas) withdraw(ctx context.Context, name string, d claim) error {
	_, err := s.changeSchema(ctx, name, func(next *Record) error {
		if next.Declaring != d {
			return errOtherDeclaration
		}
		next.Schema, next.Declaring = next.Schema.WithoutProposals(), claim{}
		next.Schema.Version++
		return nil
	})
	if errors.Is(err, errOtherDeclaration) || errors.Is(err, model.ErrNotFound) {
		return nil
	}
	return err
}

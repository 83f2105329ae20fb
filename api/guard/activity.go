package guard

import (
	"context"
	"slices"

	"github.com/tartandb/tartan/api/auth"
	"github.com/tartandb/tartan/api/metrics"
	"github.com/tartandb/tartan/model"
)

// seesAllQueries reports whether a token may see and kill the queries of others, whose text can name any table or value.
func seesAllQueries(token *auth.Token) bool {
	return token.Scope() == auth.Admin && token.CheckUnlimited() == nil
}

func (s *Store) visibleQueries(ctx context.Context) ([]model.RunningQuery, error) {
	queries, err := s.store.Queries(ctx)
	token := auth.TokenOf(ctx)
	return slices.DeleteFunc(queries, func(q model.RunningQuery) bool { return !seesAllQueries(token) && q.Token != token.Name() }), err
}

func (s *Store) Queries(ctx context.Context) ([]model.RunningQuery, error) {
	return fetch(ctx, s, on("Queries").urgent(), s.visibleQueries)
}

func (s *Store) KillQuery(ctx context.Context, id string) error {
	return s.run(ctx, on("KillQuery").urgent().audited("query", metrics.Clip(id)), func(ctx context.Context) error {
		if !seesAllQueries(auth.TokenOf(ctx)) {
			own, err := s.visibleQueries(ctx)
			if err != nil {
				return err
			}
			if !slices.ContainsFunc(own, func(q model.RunningQuery) bool { return q.ID == id }) {
				return model.NoQuery(id)
			}
		}
		return s.store.KillQuery(ctx, id)
	})
}

func (s *Store) Health(ctx context.Context) (model.Health, error) {
	return fetch(ctx, s, on("Health").urgent(), func(ctx context.Context) (model.Health, error) {
		health, err := s.store.Health(ctx)
		health.Tables = slices.DeleteFunc(health.Tables, func(t model.TableHealth) bool { return !model.MayUse(ctx, t.Name) })
		return health, err
	})
}

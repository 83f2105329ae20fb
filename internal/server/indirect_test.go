package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer/backup"
)

// These tests go on from other_tables_test.go, to the ways of reaching a table without giving its plain name.

// dial returns the Go client's store for a token.
func (r *running) dial(token string) model.Store {
	db, err := client.Dial(r.t.Context(), r.GRPCAddr(), client.WithToken(token))
	must(r.t, err)
	r.t.Cleanup(func() { _ = db.Close() })
	return db.Store()
}

func TestSQLCatalogsKeepATokenToItsTables(t *testing.T) {
	r := startWithTwoTables(t)
	query := func(token, sql string) string {
		_, reply := r.send(http.MethodPost, "/v1/query", token, fmt.Sprintf(`{"sql":%q}`, sql))
		return reply
	}
	var oid struct{ Rows [][]json.Number }
	must(t, json.Unmarshal([]byte(query(adminToken, `SELECT CAST('payroll'::regclass AS integer)`)), &oid))

	// The admin goes first, so that any plan that is kept is one that has seen the other table.
	for _, expression := range []string{`OID::regclass::text`, `pg_get_indexdef(OID + 1)`, `(SELECT max(salary) FROM PAYROLL)`} {
		sql := "SELECT " + strings.ReplaceAll(expression, "OID", string(oid.Rows[0][0])) + " AS x FROM billing WHERE _key = 'k'"
		if whole, got := query(adminToken, sql), query(billingToken, sql); !secrets.MatchString(whole) || secrets.MatchString(got) {
			t.Errorf("%s: got %s, and the admin got %s", sql, got, whole)
		}
	}
	for _, sql := range []string{`SELECT 'TABLE'::regclass`, `SELECT * FROM public.TABLE`, `SELECT * FROM pg_catalog.TABLE`} {
		got, absent := query(billingToken, strings.ReplaceAll(sql, "TABLE", "payroll")), query(billingToken, strings.ReplaceAll(sql, "TABLE", "absent"))
		if !strings.Contains(got, `"error"`) || got != strings.ReplaceAll(absent, "absent", "payroll") {
			t.Errorf("%s shows whether the table exists:\n%s%s", sql, got, absent)
		}
	}
}

func TestOtherNamesKeepATokenToItsTables(t *testing.T) {
	r, ctx := startWithTwoTables(t), t.Context()
	admin, billing := r.dial(adminToken), r.dial(billingToken)
	payroll, err := admin.DescribeTable(ctx, "payroll")
	must(t, err)
	dropped, err := admin.DroppedTables(ctx)
	must(t, err)
	temporary := model.TemporaryName("payroll")
	_, err = admin.CloneTable(ctx, "payroll", temporary, model.CloneOptions{ReadOnly: true})
	must(t, err)

	calls := map[string]func(name string) error{
		"Read": func(name string) error {
			_, err := billing.Read(ctx, name, model.Read{Keys: []string{"k"}}, func(model.Row) error { return nil })
			return err
		},
		"Query": func(name string) error {
			_, err := billing.Query(ctx, model.Query{SQL: `SELECT * FROM "` + name + `"`}, func(model.QueryBatch) error { return nil })
			return err
		},
		"Clone": func(name string) error {
			_, err := billing.CloneTable(ctx, name, "billing_copy", model.CloneOptions{})
			return err
		},
		"Rename": func(name string) error { _, err := billing.RenameTable(ctx, name, "billing_copy"); return err },
		"Undrop": func(name string) error { _, err := billing.UndropTable(ctx, name); return err },
		"Drop":   func(name string) error { return billing.DropTable(ctx, name) },
		"Purge":  func(name string) error { return billing.PurgeTable(ctx, name) },
	}
	for _, name := range []string{payroll.LoadName(), dropped[0].Name, temporary} {
		mixed := "billing" + name[strings.IndexAny(name, "@~"):] // the token's own name, with the other table's number
		for call, try := range calls {
			if err := try(name); !errors.Is(err, model.ErrPermissionDenied) {
				t.Errorf("%s of %s: got %v, want a refusal", call, name, err)
			}
			if err := try(mixed); !errors.Is(err, model.ErrNotFound) || secrets.MatchString(err.Error()) {
				t.Errorf("%s of %s: got %v, want no such table", call, mixed, err)
			}
		}
	}
	r.checkPayrollIsWhole()
}

func TestACursorDoesNotOpenAnotherTable(t *testing.T) {
	r := startWithTwoTables(t)
	r.must("PATCH /v1/tables/payroll", `{"history":"1h"}`)
	r.must("PATCH /v1/tables/billing", `{"history":"1h"}`)
	var cursor string
	must(t, r.dial(adminToken).Watch(t.Context(), "payroll", model.Watch{Until: model.ServerTime}, func(changes []model.Change) error {
		cursor = changes[len(changes)-1].Cursor
		return nil
	}))
	r.must("PUT /v1/tables/payroll/rows/later", `{"wages":{"salary":987654}}`)
	status, reply := r.send(http.MethodGet, "/v1/tables/billing/changes?until=now&cursor="+url.QueryEscape(cursor), billingToken, "")
	if status == http.StatusOK || !strings.Contains(reply, "another table") || secrets.MatchString(reply) {
		t.Errorf("got %d %s", status, reply)
	}
}

func TestBackupsKeepATokenToItsTables(t *testing.T) {
	r, ctx, dir := startWithTwoTables(t), t.Context(), t.TempDir()
	admin, billing := r.dial(adminToken), r.dial(billingToken)
	whole, own := filepath.Join(dir, "whole"), filepath.Join(dir, "own")
	_, err := backup.Add(ctx, admin, whole, nil, backup.First, nil)
	must(t, err)
	if _, err := backup.Add(ctx, billing, filepath.Join(dir, "other"), []string{"payroll"}, backup.First, nil); !errors.Is(err, model.ErrPermissionDenied) {
		t.Errorf("backing up the other table: got %v, want a refusal", err)
	}
	_, err = backup.Add(ctx, billing, own, nil, backup.First, nil)
	must(t, err)
	if restored, err := backup.Restore(ctx, billing, own, backup.RestoreOptions{Replace: true}); err != nil || len(restored) != 1 || restored[0].Rows != 1 {
		t.Errorf("the token's backup of everything holds %+v, want billing alone: %v", restored, err)
	}
	for _, options := range []backup.RestoreOptions{{Replace: true}, {Tables: []string{"billing"}, As: "payroll", Replace: true}} {
		if restored, err := backup.Restore(ctx, billing, whole, options); !errors.Is(err, model.ErrPermissionDenied) || len(restored) > 0 {
			t.Errorf("restoring with %+v: got %d tables and %v, want a refusal", options, len(restored), err)
		}
	}
	r.checkPayrollIsWhole()
}

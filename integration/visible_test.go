package integration

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigtable"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/model"
)

func TestAnAcknowledgedWriteIsSeenByTheNextRead(t *testing.T) {
	server := proctest.Start(t)
	server.Run("table", "create", "t", "--family", "f")
	store := server.Dial().Store()
	write := func(w model.Write) model.WriteResult {
		results, err := store.Write(t.Context(), "t", []model.Write{w})
		if err != nil {
			t.Fatal(err)
		}
		return results[0]
	}
	run := func(name string, test func(c officialClient, table *bigtable.Table)) {
		t.Run(name, func(t *testing.T) {
			c := dialOfficial(t, server, "local", "local")
			test(c, c.Open("t"))
		})
	}

	run("a set at a rounded time", func(c officialClient, table *bigtable.Table) {
		for i := range 40 {
			key := fmt.Sprint("rounded", i)
			if i%2 == 0 {
				change := bigtable.NewReadModifyWrite()
				change.AppendValue("f", "q", []byte("old"))
				_, err := table.ApplyReadModifyWrite(c.Context(), key, change)
				c.ok(err)
			} else {
				c.rest(http.MethodPut, server.URL()+"/v1/tables/t/rows/"+key, `{"f":{"q":"old"}}`)
			}
			// The clock of a client that is so quick that it is still in the same millisecond.
			row, err := table.ReadRow(c.Context(), key)
			c.ok(err)
			change, now := bigtable.NewMutation(), row["f"][0].Timestamp
			change.Set("f", "q", now, []byte("new"))
			c.ok(table.Apply(c.Context(), key, change))
			want := []string{key + " f:q=new", key + " f:q=old"}
			if now%1000 == 0 || now%1000 == 999 { // an equal timestamp replaces
				want = want[:1]
			}
			c.same("the versions", c.scan(table, bigtable.SingleRow(key)), want)
		}
	})

	run("a put over the future", func(c officialClient, table *bigtable.Table) {
		server.Run("put", "t", "future", "f:s=open", "--timestamp", fmt.Sprint(time.Now().Add(time.Hour).UnixMicro()))
		for i, owner := range []string{"first", "second"} {
			result := write(model.Write{Key: "future", If: model.IfEquals("f", "s", "open"), Mutations: []model.Mutation{model.Set("f", "s", owner)}})
			if c.ok(result.Err); result.Matched != (i == 0) {
				c.Errorf("the %s claim matched: %t", owner, result.Matched)
			}
		}
		server.Run("table", "flush", "t")
		server.Run("put", "t", "future", "f:s=closed")
		c.same("the versions", c.scan(table, bigtable.SingleRow("future")), []string{"future f:s=closed", "future f:s=first", "future f:s=open"})
	})

	run("a binary increment of decimal text", func(c officialClient, table *bigtable.Table) {
		server.Run("put", "t", "counter", "f:n=10000000")
		change := bigtable.NewReadModifyWrite()
		change.Increment("f", "n", 10)
		if _, err := table.ApplyReadModifyWrite(c.Context(), "counter", change); status.Code(err) != codes.FailedPrecondition {
			c.Errorf("got %v", err)
		}
		c.same("the counter", c.scan(table, bigtable.SingleRow("counter")), []string{"counter f:n=10000000"})
	})

	run("a token that is used again", func(c officialClient, table *bigtable.Table) {
		put := func(value string) error {
			return write(model.Write{Key: "token", Token: "once", Mutations: []model.Mutation{model.Set("f", "q", value)}}).Err
		}
		c.ok(errors.Join(put("first"), put("first")))
		if err := put("second"); !errors.Is(err, model.ErrInvalid) || !strings.Contains(err.Error(), `"once"`) {
			c.Errorf("got %v", err)
		}
		c.same("the versions", c.scan(table, bigtable.SingleRow("token")), []string{"token f:q=first"})
	})
}

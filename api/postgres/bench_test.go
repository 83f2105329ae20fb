package postgres

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// discarding is a connection that drops what it is sent.
type discarding struct{ recording }

func (*discarding) Write(p []byte) (int, error) { return len(p), nil }

// BenchmarkLookup times the session and the node, with no socket, on a row of ten fields of 100 bytes.
func BenchmarkLookup(b *testing.B) {
	options := testOptions(b, time.Minute)
	var names []string
	for i := range 10 {
		names = append(names, fmt.Sprint("field", i))
		put(b, options.Store, "row", names[i], strings.Repeat("x", 100))
	}
	for name, columns := range map[string]string{"named": strings.Join(names, ", "), "star": "*"} {
		b.Run(name, func(b *testing.B) {
			prepare := encode(b, startup, &pgproto3.Parse{Name: "s", Query: "SELECT " + columns + " FROM t WHERE _key = $1"}, endRound)
			run := encode(b, &pgproto3.Bind{PreparedStatement: "s", Parameters: [][]byte{[]byte("row")}}, &pgproto3.Describe{ObjectType: 'P'},
				&pgproto3.Execute{}, endRound)
			client := &discarding{recording{in: bytes.NewReader(append(prepare, bytes.Repeat(run, b.N)...))}}
			b.ReportAllocs()
			b.ResetTimer()
			NewServer(options).serveConn(client)
		})
	}
}

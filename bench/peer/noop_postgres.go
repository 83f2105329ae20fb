package peer

import (
	"net"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tartandb/tartan/bench/workload"
)

// serveNoOpPostgres takes every statement to have one parameter, and to select the key and the fields.
func serveNoOpPostgres(listener net.Listener) error {
	canned := cannedRow(workload.UsualText)
	columns := &pgproto3.RowDescription{Fields: []pgproto3.FieldDescription{{Name: []byte("_key"), DataTypeOID: pgtype.TextOID}}}
	row := &pgproto3.DataRow{Values: [][]byte{[]byte(canned.Key)}}
	for _, cell := range canned.Mutations {
		columns.Fields = append(columns.Fields, pgproto3.FieldDescription{Name: []byte(cell.Qualifier), DataTypeOID: pgtype.TextOID})
		row.Values = append(row.Values, []byte(cell.Value))
	}
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go answerPostgres(conn, columns, row)
	}
}

func answerPostgres(conn net.Conn, columns *pgproto3.RowDescription, row *pgproto3.DataRow) {
	defer conn.Close()
	backend := pgproto3.NewBackend(conn, conn)
	ready, complete := &pgproto3.ReadyForQuery{TxStatus: 'I'}, &pgproto3.CommandComplete{CommandTag: []byte("SELECT 1")}
	for message, err := backend.ReceiveStartupMessage(); err == nil; message, err = backend.Receive() {
		switch message := message.(type) {
		case *pgproto3.StartupMessage:
			backend.Send(&pgproto3.AuthenticationOk{})
			backend.Send(ready)
			_ = backend.Flush() // the next Receive fails too
		case *pgproto3.Parse:
			backend.Send(&pgproto3.ParseComplete{})
		case *pgproto3.Bind:
			backend.Send(&pgproto3.BindComplete{})
		case *pgproto3.Describe:
			if message.ObjectType == 'S' {
				backend.Send(&pgproto3.ParameterDescription{ParameterOIDs: []uint32{pgtype.TextOID}})
			}
			backend.Send(columns)
		case *pgproto3.Execute:
			backend.Send(row)
			backend.Send(complete)
		case *pgproto3.Sync:
			backend.Send(ready)
			_ = backend.Flush()
		}
	}
}

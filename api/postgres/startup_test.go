package postgres

import (
	"bytes"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tartandb/tartan/api/auth"
)

// distant makes its connections seem to come from another machine.
type distant struct{ net.Listener }

type distantConn struct{ net.Conn }

func (d distant) Accept() (net.Conn, error) {
	conn, err := d.Listener.Accept()
	return distantConn{conn}, err
}

func (distantConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)} }

func TestATokenIsAskedForInTheClearOnlyOnLoopback(t *testing.T) {
	const token = "hunter2-for-reading"
	options := testOptions(t, time.Minute)
	var err error
	options.Tokens, err = auth.Parse("read " + token)
	must(t, err)
	near := serve(t, options)
	near.dial().expect("AuthenticationCleartextPassword; FATAL 28P01; closed", startup, &pgproto3.PasswordMessage{Password: "wrong"})
	near.dial().expect("AuthenticationCleartextPassword; FATAL 08P01; closed", startup, simple("SELECT 1"))
	if got := near.dial().exchange(startup, &pgproto3.PasswordMessage{Password: token}); !strings.HasSuffix(got, "ready I") {
		t.Error(got)
	}
	serveThrough(t, options, func(l net.Listener) net.Listener { return distant{l} }).dial().expect("FATAL 28000; closed", startup)
}

func TestStartupMessages(t *testing.T) {
	s := serve(t, testOptions(t, time.Minute))
	for _, c := range []struct {
		version           uint32
		name, value, want string
	}{
		{pgproto3.ProtocolVersion30, "database", "postgres", "FATAL 3D000"},
		{pgproto3.ProtocolVersion30, "client_encoding", "LATIN1", "FATAL 0A000"},
		{pgproto3.ProtocolVersion30, "TimeZone", "Asia/Tokyo", "TimeZone=UTC"},
		{pgproto3.ProtocolVersion30, "options", "-c application_name=report", "application_name=report"},
		{pgproto3.ProtocolVersion32, "_pq_.new", "on", "NegotiateProtocolVersion; AuthenticationOk"},
		{2 << 16, "user", "ada", "FATAL 0A000"},
	} {
		if got := s.dial().exchange(&pgproto3.StartupMessage{ProtocolVersion: c.version, Parameters: map[string]string{c.name: c.value}}); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
	browser := s.dial()
	_, err := io.WriteString(browser, "POST / HTTP/1.1\r\n\r\n")
	must(t, err)
	browser.expect("FATAL 08P01; closed")
}

// recording is a connection whose client has sent all that it will, and takes a limited answer.
type recording struct {
	net.Conn
	in  *bytes.Reader
	out bytes.Buffer
}

func (r *recording) Read(p []byte) (int, error) { return r.in.Read(p) }

func (r *recording) Write(p []byte) (int, error) {
	if r.out.Len() > 1<<20 {
		return 0, io.ErrClosedPipe
	}
	return r.out.Write(p)
}

func (*recording) Close() error                     { return nil }
func (*recording) RemoteAddr() net.Addr             { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }
func (*recording) SetReadDeadline(time.Time) error  { return nil }
func (*recording) SetWriteDeadline(time.Time) error { return nil }

func encode(t testing.TB, messages ...pgproto3.FrontendMessage) (sent []byte) {
	for _, message := range messages {
		var err error
		sent, err = message.Encode(sent)
		must(t, err)
	}
	return sent
}

// converseWith gives a server all of a client's bytes. The session must end, and say only well-formed things, none of them a bug's.
func converseWith(t *testing.T, server *Server, sent []byte) {
	client := &recording{in: bytes.NewReader(sent)}
	server.serveConn(client)
	answer := client.out.Bytes()
	for len(answer) > 0 && answer[0] == 'N' { // to a request for encryption
		answer = answer[1:]
	}
	frontend := pgproto3.NewFrontend(bytes.NewReader(answer), io.Discard)
	for {
		message, err := frontend.Receive()
		if err == io.ErrUnexpectedEOF { //nolint:errorlint // nothing wraps it
			return
		}
		must(t, err)
		if refusal, _ := message.(*pgproto3.ErrorResponse); refusal != nil && refusal.Code == "XX000" {
			t.Fatal(refusal.Message)
		}
	}
}

func FuzzMessages(f *testing.F) {
	f.Add(encode(f, &pgproto3.SSLRequest{}, startup, simple("BEGIN; DECLARE c CURSOR FOR SELECT * FROM t; FETCH 2 c; SHOW ALL; ROLLBACK"), &pgproto3.Terminate{}))
	f.Add(encode(f, startup, simple("COPY t (n, s) TO STDOUT (FORMAT csv, HEADER, DELIMITER ';')"), &pgproto3.CopyFail{Message: "x"}))
	f.Add(encode(f, &pgproto3.CancelRequest{ProcessID: 1, SecretKey: []byte("abcd")}))
	f.Add(encode(f, startup, &pgproto3.Parse{Name: "s", Query: "SELECT * FROM t WHERE n >= $1", ParameterOIDs: []uint32{23}},
		&pgproto3.Describe{ObjectType: 'S', Name: "s"},
		&pgproto3.Bind{DestinationPortal: "p", PreparedStatement: "s", ParameterFormatCodes: []int16{1}, Parameters: [][]byte{{0, 0, 0, 1}}, ResultFormatCodes: []int16{1}},
		&pgproto3.Describe{ObjectType: 'P', Name: "p"}, &pgproto3.Execute{Portal: "p", MaxRows: 1}, &pgproto3.Flush{},
		&pgproto3.Close{ObjectType: 'P', Name: "p"}, endRound))
	server := NewServer(testOptions(f, time.Second))
	f.Fuzz(func(t *testing.T, sent []byte) { converseWith(t, server, sent) })
}

// FuzzParameters has each type read any bytes, and write what it made of them.
func FuzzParameters(f *testing.F) {
	for _, oid := range []uint16{16, 17, 18, 20, 21, 22, 25, 26, 114, 700, 701, 1082, 1114, 1184, 1186, 1700, 2950, 3802} {
		f.Add(oid, true, []byte("\x00\x00\x00\x00\x00\x00\x00\x01"))
		f.Add(oid, false, []byte("1"))
	}
	f.Add(uint16(1186), true, make([]byte, 16))
	f.Add(uint16(1700), true, []byte("\x00\x01\x7f\xff\x00\x00\x00\x02\x00\x07"))
	f.Add(uint16(1007), true, []byte("\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x17\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x04\x00\x00\x00\x07"))
	f.Add(uint16(1001), false, []byte(`{"\\x00",NULL}`))
	server := NewServer(testOptions(f, time.Second))
	f.Fuzz(func(t *testing.T, oid uint16, inBinary bool, data []byte) {
		bind := &pgproto3.Bind{Parameters: [][]byte{data, data}, ResultFormatCodes: []int16{0, 1}}
		if inBinary {
			bind.ParameterFormatCodes = []int16{1}
		}
		converseWith(t, server, encode(t, startup, &pgproto3.Parse{Query: "SELECT $1, $2", ParameterOIDs: []uint32{uint32(oid), uint32(oid)}},
			bind, &pgproto3.Execute{}, endRound))
	})
}

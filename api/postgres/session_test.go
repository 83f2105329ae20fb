package postgres

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tartandb/tartan/internal/proctest"
)

// Each script runs in a session of its own. A line is a simple query, an arrow, and the answer.
func TestSimpleQueries(t *testing.T) {
	s := serve(t, testOptions(t, time.Minute))
	for name, script := range map[string]string{
		"statements": `
			SELECT _key, n, s FROM t WHERE n < 3 => columns _key:25 n:20 s:25; ["a" "1" "x"]; ["b" "2" ""]; SELECT 2; ready I
			SELECT 1; SELECT nope; SELECT 2 => columns ?column?:23; ["1"]; SELECT 1; ERROR 42703; ready I
			; -- nothing => EmptyQueryResponse; ready I
			SELECT count(*)::int, sum(n::int) FROM t => columns count:23 sum:1700; ["3" "6"]; SELECT 1; ready I
			SELECT 1 AS n UNION ALL SELECT 5000000000 ORDER BY 1 => columns n:20; ["1"]; ["5000000000"]; SELECT 2; ready I
			SELECT 5000000000::int => columns int:23; ERROR 22003; ready I
			SELECT indkey FROM pg_index => columns indkey:22; ["1"]; SELECT 1; ready I`,
		"a transaction that fails": `
			BEGIN READ ONLY => BEGIN; ready T
			SET application_name = 'one'; SAVEPOINT s; SET application_name = 'two' => SET; SAVEPOINT; SET; application_name=two; ready T
			DELETE FROM t => ERROR 25006; ready E
			SELECT 1 => ERROR 25P02; ready E
			ROLLBACK TO s => ROLLBACK; application_name=one; ready T
			RELEASE s; RELEASE s => RELEASE; ERROR 3B001; ready E
			COMMIT => ROLLBACK; application_name=; ready I
			SAVEPOINT s => ERROR 25P01; ready I`,
		"isolation": `
			BEGIN ISOLATION LEVEL SERIALIZABLE => ERROR 0A000; ready I
			SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL REPEATABLE READ => ERROR 0A000; ready I
			SET default_transaction_isolation = serializable => ERROR 0A000; ready I
			START TRANSACTION ISOLATION LEVEL READ COMMITTED => START TRANSACTION; ready T
			SHOW TRANSACTION ISOLATION LEVEL => columns transaction_isolation:25; ["read committed"]; SHOW; ready T`,
		"settings": `
			BEGIN; SET LOCAL my.own = 1; SET my.other TO 'x'; COMMIT => BEGIN; SET; SET; COMMIT; ready I
			SELECT current_setting('my.own', true) AS a, current_setting('my.other') AS b => columns a:25 b:25; ["" "x"]; SELECT 1; ready I
			RESET ALL; SHOW my.other => RESET; ERROR 42704; ready I
			SET TIME ZONE INTERVAL '+00:00' HOUR TO MINUTE; SET search_path = public, "$user" => SET; SET; ready I
			SET TIME ZONE 'Asia/Tokyo' => ERROR 0A000; ready I
			SET search_path = other => ERROR 0A000; ready I
			SET statement_timeout = '5ms'; ` + endless + ` => SET; ERROR 57014; ready I`,
		"cursors": `
			DECLARE c CURSOR FOR SELECT 1 => ERROR 25P01; ready I
			BEGIN; DECLARE c CURSOR FOR SELECT n FROM t; DECLARE h CURSOR WITH HOLD FOR SELECT n FROM t => BEGIN; DECLARE CURSOR; DECLARE CURSOR; ready T
			FETCH 2 FROM c; FETCH h; COMMIT => columns n:20; ["1"]; ["2"]; FETCH 2; columns n:20; ["1"]; FETCH 1; COMMIT; ready I
			FETCH c => ERROR 34000; ready I
			BEGIN; DECLARE g CURSOR WITH HOLD FOR SELECT 1; ROLLBACK; FETCH g => BEGIN; DECLARE CURSOR; ROLLBACK; ERROR 34000; ready I
			FETCH ALL h; FETCH h; CLOSE h => columns n:20; ["2"]; ["3"]; FETCH 2; columns n:20; FETCH 0; CLOSE CURSOR; ready I`,
	} {
		t.Run(name, func(t *testing.T) {
			w := s.logIn()
			w.t = t
			for line := range strings.Lines(strings.TrimSpace(script)) {
				sql, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
				w.expect(want, simple(sql))
			}
		})
	}
}

func TestErrorsHaveAStateAndAPosition(t *testing.T) {
	db := serve(t, testOptions(t, time.Minute)).connect()
	for marked, state := range map[string]string{ // ^ is where the error must point
		"SELECT 'é', ^nope FROM t": "42703", "SELECT 1; SELECT * FROM ^nope": "42P01", "SELECT ^nope(1)": "42883", "SELECT 1 + ^)": "42601",
		"SELECT ^n, count(*) FROM t": "42803", "SELECT n FROM t WHERE n > ^'x'": "22P02", "SELECT ^n FROM t a, t b": "42702",
		"COPY (SELECT ^nope FROM t) TO STDOUT": "42703", "^LISTEN x": "0A000", "SELECT '\xff'": "22021",

		"^INSERT INTO t VALUES (1)": "25006", "^update t SET n = 1": "25006", "^CREATE TEMP TABLE u (n int)": "25006", "^DROP TABLE t": "25006",
		"WITH d AS (^DELETE FROM t RETURNING *) SELECT * FROM d": "25006", "SELECT * ^INTO u FROM t": "25006",
		"SELECT * FROM t ^FOR UPDATE": "25006", "COPY t ^FROM STDIN": "25006",
	} {
		position := 0
		before, after, found := strings.Cut(marked, "^")
		if found {
			position = len([]rune(before)) + 1
		}
		_, err := db.Exec(t.Context(), before+after).ReadAll()
		got, _ := errors.AsType[*pgconn.PgError](err)
		if got == nil || got.Code != state || int(got.Position) != position || (state == "25006" && !strings.Contains(got.Message, "tartan import")) {
			t.Errorf("%s: got %+v, want %s at %d", marked, got, state, position)
		}
	}
}

func TestTheExtendedProtocol(t *testing.T) {
	w := serve(t, testOptions(t, time.Minute)).logIn()
	bind := func(portal string, params ...string) *pgproto3.Bind {
		message := &pgproto3.Bind{DestinationPortal: portal, PreparedStatement: "s"}
		for _, param := range params {
			message.Parameters = append(message.Parameters, []byte(param))
		}
		return message
	}
	parse := &pgproto3.Parse{Name: "s", Query: "SELECT _key, n FROM t WHERE n >= $1 AND _key <> ALL($2) LIMIT $3"}
	w.expect("ParseComplete; params [20 1009 20]; columns _key:25 n:20; ready I", parse, &pgproto3.Describe{ObjectType: 'S', Name: "s"}, endRound)
	w.expect("ERROR 42P05; ready I", parse, endRound)

	// Two portals of one statement are read by turns, across rounds, until their transaction ends.
	w.expect("BEGIN; ready T", simple("BEGIN"))
	w.expect(`BindComplete; BindComplete; columns _key:25 n:20; ["a" "1"]; ["b" "2"]; PortalSuspended; ["b" "2"]; PortalSuspended; ready T`,
		bind("p", "1", "{}", "9"), bind("q", "2", "{a}", "9"), &pgproto3.Describe{ObjectType: 'P', Name: "p"},
		&pgproto3.Execute{Portal: "p", MaxRows: 2}, &pgproto3.Execute{Portal: "q", MaxRows: 1}, endRound)
	w.expect(`["c" "3"]; SELECT 1; SELECT 0; ready T`, &pgproto3.Execute{Portal: "p", MaxRows: 2}, &pgproto3.Execute{Portal: "p"}, endRound)
	w.expect("COMMIT; ready I", simple("COMMIT"))
	w.expect("ERROR 34000; ready I", &pgproto3.Execute{Portal: "q"}, endRound)

	// After an error, all is dropped until the round ends.
	w.expect("BindComplete; ERROR 22P02; ready I", bind("", "one", "{}", "1"), &pgproto3.Execute{}, bind("", "1", "{}", "1"), &pgproto3.Execute{}, endRound)
	w.expect("ERROR 08P01; ready I", bind("", "1"), &pgproto3.Execute{}, endRound)
	short := bind("", "1", "{}", "1")
	short.ParameterFormatCodes = []int16{1, 0, 0}
	w.expect("ERROR 22P03; ready I", short, endRound)
	w.expect("ERROR 42601; ready I", &pgproto3.Parse{Query: "SELECT 1; SELECT 2"}, endRound)
	w.expect("CloseComplete; ERROR 26000; ready I", &pgproto3.Close{ObjectType: 'S', Name: "s"}, bind("", "1", "{}", "1"), endRound)
}

func TestAResultKeepsTheColumnsThatItWasDescribedWith(t *testing.T) {
	s := serve(t, testOptions(t, time.Minute))
	w := s.logIn()
	run := []pgproto3.FrontendMessage{&pgproto3.Bind{PreparedStatement: "s", Parameters: [][]byte{[]byte("b")}}, &pgproto3.Execute{}, endRound}
	w.expect("ParseComplete; params [25]; columns _key:25 n:20 s:25; ready I",
		&pgproto3.Parse{Name: "s", Query: "SELECT * FROM t WHERE _key = $1"}, &pgproto3.Describe{ObjectType: 'S', Name: "s"}, endRound)
	for range 2 { // the second time by the plan that was kept
		w.expect(`BindComplete; ["b" "2" ""]; SELECT 1; ready I`, run...)
	}
	put(t, s.options.Store, "b", "new", "1")
	w.expect("BindComplete; ERROR 0A000; ready I", run...)
	w.expect("params [25]; columns _key:25 n:20 new:20 s:25; ready I", &pgproto3.Describe{ObjectType: 'S', Name: "s"}, endRound)
	w.expect(`BindComplete; ["b" "2" "1" ""]; SELECT 1; ready I`, run...)
}

func TestAMisfitIsAnErrorThatNamesItsRow(t *testing.T) {
	s := serve(t, testOptions(t, time.Minute))
	put(t, s.options.Store, "na", "n", "NA")
	put(t, s.options.Store, "caf\xe9", "n", "4")
	put(t, s.options.Store, "zero", "s", "a\x00b")
	db, err := pgx.Connect(t.Context(), s.url())
	must(t, err)
	defer db.Close(t.Context())
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeSimpleProtocol} {
		for _, key := range []string{"na", "zero"} {
			for _, sql := range []string{"SELECT * FROM t WHERE _key = $1", "SELECT n, s FROM t WHERE _key IN ('a', $1)"} {
				_, err := db.Exec(t.Context(), sql, mode, "a")
				must(t, err)
				if _, err = db.Exec(t.Context(), sql, mode, key); stateOf(err) != "22P02" || !strings.Contains(err.Error(), `row "`+key+`"`) {
					t.Errorf("%s of %s: got %v", sql, key, err)
				}
			}
		}
	}
	if _, err := db.Exec(t.Context(), "SELECT _key FROM t"); stateOf(err) != "22P02" || !strings.Contains(err.Error(), `row "caf\xe9"`) {
		t.Errorf("a key that is not UTF-8: got %v", err)
	}
	var stored []byte
	if must(t, db.QueryRow(t.Context(), "SELECT _key::bytea FROM t WHERE _key LIKE 'caf%'").Scan(&stored)); string(stored) != "caf\xe9" {
		t.Errorf("the bytes are %q", stored)
	}
}

func TestAStatementEndsWhenItsClientAsks(t *testing.T) {
	s := serve(t, testOptions(t, time.Minute))
	db := s.connect()
	result := db.Exec(t.Context(), endless)
	s.await(1, 1)
	s.dial().expect("closed", &pgproto3.CancelRequest{ProcessID: db.PID(), SecretKey: []byte{^db.SecretKey()[0], 0, 0, 0}})
	s.await(1, 1)
	must(t, db.CancelRequest(t.Context()))
	if err := result.Close(); stateOf(err) != "57014" {
		t.Fatalf("got %v", err)
	}
	must(t, db.CancelRequest(t.Context())) // between statements, it does nothing
	_, err := db.Exec(t.Context(), "SELECT * FROM t").ReadAll()
	must(t, err)
}

func TestAQueryEndsWithItsClient(t *testing.T) {
	s := serve(t, testOptions(t, time.Minute))
	computing, paging := s.logIn(), s.logIn()
	paging.expect(`BEGIN; DECLARE CURSOR; columns i:20; ["1"]; FETCH 1; ready T`,
		simple("BEGIN; DECLARE c CURSOR FOR SELECT i FROM generate_series(1, 1000000000000000) i; FETCH c"))
	computing.send(simple(endless))
	s.await(2, 2)
	must(t, errors.Join(computing.Close(), paging.Close()))
	s.await(0, 0)
}

func TestAStalledClientHoldsNothing(t *testing.T) {
	s := serve(t, testOptions(t, 100*time.Millisecond))
	// A slow machine may miss so short a time to log in.
	logIn := func() (w *wire) {
		proctest.Eventually(t, func() error {
			if w = s.dial(); !strings.HasSuffix(w.exchange(startup), "ready I") {
				return errors.New("the login stalled")
			}
			return nil
		})
		return w
	}
	silent, halfway, deaf, paging, idle := s.dial(), logIn(), logIn(), logIn(), logIn()
	_, err := halfway.Write([]byte("Q\x00\xf0\x00\x00SELECT"))
	must(t, err)
	deaf.send(simple(flood))
	paging.exchange(simple("BEGIN; DECLARE c CURSOR FOR " + flood + "; FETCH c"))

	silent.expect("FATAL 57014; closed")
	halfway.expect("FATAL 57014; closed")
	s.await(0, 2)
	paging.expect("ERROR 57014; ready E", simple("FETCH c"))
	idle.expect(`columns n:20; ["1"]; SELECT 1; ready I`, simple("SELECT n FROM t LIMIT 1"))
	room, err := s.options.Gate.Reserve(t.Context(), s.options.Gate.MaxBytes()/2)
	must(t, err)
	defer room.Release()
	rest, err := s.options.Gate.Reserve(t.Context(), s.options.Gate.MaxBytes()/2)
	must(t, err)
	rest.Release()
}

func TestDrainingLetsAStatementFinish(t *testing.T) {
	s := serve(t, testOptions(t, time.Minute))
	idle, busy := s.logIn(), s.logIn()
	busy.send(simple("SELECT repeat('x', 10000) FROM generate_series(1, 3000)"))
	s.await(1, 2)
	s.Drain()
	idle.expect("FATAL 57P01; closed")
	if got := busy.exchange(); !strings.HasSuffix(got, "SELECT 3000; ready I") {
		t.Errorf("the result ends with %s", got[max(0, len(got)-100):])
	}
	busy.expect("FATAL 57P01; closed")
}

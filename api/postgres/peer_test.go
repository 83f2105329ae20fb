//go:build unix

package postgres

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tartandb/tartan/internal/sqltest"
)

// answer prints the names, types and bytes of a result.
func answer(t *testing.T, db *pgconn.PgConn, sql string, format int16, params [][]byte, oids []uint32) string {
	result := db.ExecParams(t.Context(), sql, params, oids, []int16{format}, []int16{format}).Read()
	if result.Err != nil {
		t.Errorf("%s: %v", sql, result.Err)
	}
	text := fmt.Sprintf("%#v", result.Rows)
	for _, field := range result.FieldDescriptions {
		text += fmt.Sprint(" ", field.DataTypeOID)
	}
	return strings.ReplaceAll(text, "[]uint8", "")
}

func TestTheBytesArePostgreSQLs(t *testing.T) {
	ours, theirs := serve(t, testOptions(t, time.Minute)).connect(), sqltest.StartPostgres(t).Conn()
	compare := func(t *testing.T, sql string, format int16, params [][]byte, oids []uint32) {
		if got, want := answer(t, ours, sql, format, params, oids), answer(t, theirs, sql, format, params, oids); got != want {
			t.Errorf("%s in format %d of %q:\ngot  %s\nwant %s", sql, format, params, got, want)
		}
	}

	t.Run("values and parameters", func(t *testing.T) {
		for value := range strings.Lines(`''::text
			'é"\'::text
			'\x00ff'::bytea
			(-9223372036854775807)::bigint
			0::numeric
			(-12345678901234567890.00125)::numeric
			0.00001::numeric
			100000000::numeric
			(-0.5)::numeric
			1234.5678::numeric
			1.5e300::float8
			0.1::float8
			'NaN'::float8
			'-Infinity'::float8
			false
			NULL::boolean
			'1969-12-31'::date
			'0001-01-01'::date
			'1999-12-31 23:59:59.000001+02'::timestamptz
			'-1 year 2 days -00:00:00.5'::interval
			'{"a": [1, null]}'::json
			ARRAY['a b', NULL, 'null', '']
			'{}'::bigint[]
			ARRAY['2020-01-01'::timestamptz]
			ARRAY[true, false]
			ARRAY['\x22'::bytea]`) {
			for format := range int16(2) {
				compare(t, "SELECT "+value, format, nil, nil)
				sent := theirs.ExecParams(t.Context(), "SELECT "+value, nil, nil, nil, []int16{format}).Read()
				must(t, sent.Err)
				compare(t, "SELECT $1", format, sent.Rows[0], []uint32{sent.FieldDescriptions[0].DataTypeOID})
			}
		}
	})

	t.Run("what tools send", func(t *testing.T) {
		for sql := range strings.Lines(`SELECT 1, 3000000000, (-7)::smallint, 7::int, 4000000000::oid
			SELECT '2013-01-01 03:00Z'::timestamptz AT TIME ZONE 'America/New_York', DATE '2013-01-01' + INTERVAL '1 hour'
			SELECT generate_series('2013-01-31'::timestamp, '2013-05-28', '1 month')
			SELECT d FROM generate_series('2013-01-03'::date, '2013-01-01'::date, INTERVAL '-18 hours') d
			SELECT generate_series('2013-01-01 00:00:00Z'::timestamptz, '2013-01-01 00:00:01Z', INTERVAL '0.3 seconds')
			SELECT count(*) FROM generate_series('2013-01-02'::date, '2013-01-01 12:00', INTERVAL '1 day')
			SELECT x, n FROM unnest(string_to_array('a,,b c', ',')) WITH ORDINALITY AS u(x, n)
			SELECT s[i] FROM generate_series(1, 3) i, string_to_array('a.b', '.') s ORDER BY i
			SELECT string_to_array('', ','), string_to_array('ab', ''), array_position(ARRAY['a', NULL, 'b c'], 'b c')::bigint
			SELECT parse_ident('Public . "a""B"'), format('%I.%I = %L, %s%% %L', 'a', 'B', 'it''s', 5, NULL), quote_literal('a')
			SELECT $$a'b$$ AS select, $x$ $$ $x$ AS from, NULL ISNULL, NULL NOTNULL
			SELECT '{"a": [1, {"b": "c"}]}'::json #>> '{a,-1,b}', '{"0": 1}'::json #> '{0}'
			SELECT '{A0EEBC999C0B4EF8BB6D6BB9BD380A11}'::uuid::text
			SELECT pg_typeof(1)::text, pg_typeof(now())::text, pg_typeof(ARRAY['a'])::text, set_config('search_path', 'public', true)
			SELECT t.oid, typlen, typbyval, typarray, typelem, typreceive::text, p.proname::text FROM pg_type t JOIN pg_proc p ON p.oid = typreceive` +
			` WHERE t.oid IN (16, 17, 20, 25, 114, 701, 1016, 1082, 1184, 1186, 1700) ORDER BY 1`) {
			for format := range int16(2) {
				compare(t, sql, format, nil, nil)
			}
		}
	})

	t.Run("catalogs have every column", func(t *testing.T) {
		tables := ours.ExecParams(t.Context(), "SELECT table_schema, table_name FROM information_schema.tables "+
			"WHERE table_schema <> 'public' AND table_name NOT IN ('pg_get_keywords', 'routines', 'parameters', 'table_privileges')", nil, nil, nil, nil).Read()
		if len(tables.Rows) < 50 {
			t.Fatal(len(tables.Rows), tables.Err)
		}
		for _, table := range tables.Rows {
			var names [2][]string
			for i, db := range []*pgconn.PgConn{ours, theirs} {
				reader := db.ExecParams(t.Context(), fmt.Sprintf("SELECT * FROM %s.%s LIMIT 500", table[0], table[1]), nil, nil, nil, []int16{int16(1 - i)})
				for _, field := range reader.FieldDescriptions() {
					names[i] = append(names[i], field.Name)
				}
				must(t, reader.Read().Err)
			}
			if fmt.Sprint(names[0]) != fmt.Sprint(names[1]) {
				t.Errorf("%s has %s, want %s", table[1], names[0], names[1])
			}
		}
	})

	t.Run("COPY", func(t *testing.T) {
		const query = `SELECT * FROM (VALUES (E'a\tb\\c\n', 1::bigint, '\x01'::bytea), ('', NULL, NULL), ('"x", y;', -1, ''), ('NULL', 0, NULL)) v("a,", b, c)`
		for _, options := range []string{"", "(HEADER)", "CSV HEADER", "(FORMAT binary)", "(DELIMITER ';', NULL 'NULL')",
			`(FORMAT csv, QUOTE '''', ESCAPE '\', NULL 'NULL')`, "(FORMAT csv, FORCE_QUOTE *)"} {
			for _, sql := range []string{query, query + " WHERE false"} {
				var out [2]bytes.Buffer
				for i, db := range []*pgconn.PgConn{ours, theirs} {
					tag, err := db.CopyTo(t.Context(), &out[i], "COPY ("+sql+") TO STDOUT "+options)
					must(t, err)
					out[i].WriteString(tag.String())
				}
				if out[0].String() != out[1].String() {
					t.Errorf("%s:\ngot  %q\nwant %q", options, &out[0], &out[1])
				}
			}
		}
	})
}

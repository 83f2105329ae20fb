package sqltest

// difference is a rule in which Tartan departs from PostgreSQL on purpose. docs/sql.md lists them for users.
type difference struct {
	rule  string
	forms forms  // whose PostgreSQL text states the rule
	setup string // what PostgreSQL needs for that
}

// The rules that belong to no form.
var (
	nullsLast   = either("", " NULLS LAST")
	wideInteger = either("", "::bigint")
)

// differences is all of them. Any other difference between two answers is a fault.
var differences = []difference{
	{rule: "NULLs sort last in both directions (nullsLast), and rows that a query leaves tied come in the order of their keys"},
	{rule: "Every integer has 64 bits (wideInteger)"},
	{rule: "Text sorts by its bytes (the server's locale is C.UTF-8)"},
	{rule: "A stored value comes back as it was spelled, and that is its text (each column has a twin that holds the spelling)"},
	{rule: "A timestamp is an instant, to the nanosecond, and the session's zone is UTC (the columns are timestamptz)"},
	{rule: `Patterns are those of RE2, whose \w is ASCII, and which finds no empty match right after another (the forms allow for both)`},
	{rule: "Floats have one zero, and arithmetic on them overflows to an infinity (the values are too small for that)"},
	{
		rule: "A quotient of exact numbers is a decimal with 16 digits or 6 places, and dividing by zero gives NULL",
		forms: forms{
			scalars: `
				decimal: ({integer} / {integer}) => quotient($1, $2)
				decimal: ({decimal} / {decimal}) => quotient($1, $2)
				decimal: ({long} / {integer}) => quotient($1, $2)
				decimal: div({decimal}, {decimal}) => div($1, nullif($2, 0))
				integer: ({integer} % {integer}) => ($1 % nullif($2, 0))
				long: mod({long}, {long}) => mod($1, nullif($2, 0))
				decimal: ({decimal} % {decimal}) => ($1 % nullif($2, 0))
				float: ({float} / {float}) => ($1 / nullif($2, 0))`,
			aggregates: `
				decimal: avg({|||DISTINCT }{integer,long,decimal})# => quotient(sum($1$2)#, count($1$2)#)`,
		},
		setup: `CREATE FUNCTION quotient(a numeric, b numeric) RETURNS numeric IMMUTABLE STRICT LANGUAGE plpgsql AS $$
			DECLARE q numeric := round(a, 400) / nullif(b, 0);
			BEGIN RETURN trim_scale(round(q, greatest(16 - (length(trunc(abs(q) * 1e200)::text) - 200), 6))); END $$`,
	},
	{
		rule: "A sum of floats is exact, and is rounded once",
		forms: forms{aggregates: `
			float: sum({float})# => sum(exactly($1))#::float8
			float: avg({float})# => (sum(exactly($1))#::float8 / count($1)#)`},
		setup: `CREATE FUNCTION exactly(f float8) RETURNS numeric IMMUTABLE STRICT LANGUAGE plpgsql AS $$
			DECLARE bits bigint := ('x' || encode(float8send(abs(f)), 'hex'))::bit(64)::bigint; e int := (bits >> 52) - 1075;
			BEGIN
				IF f = 0 OR e = 972 THEN RETURN f::numeric; END IF;
				RETURN sign(f)::numeric * (bits % (1::bigint << 52) + (1::bigint << 52)) *
					CASE WHEN e < 0 THEN trunc(5::numeric ^ (-e)) * ('1e' || e)::numeric ELSE 2::numeric ^ e END;
			END $$`,
	},
	{
		rule: "Roots, powers, logarithms and statistics of exact numbers are floats (such answers need only be near)",
	},
	{
		rule: "A computed decimal prints with no trailing zeros, and a timestamp as in RFC 3339",
		forms: forms{scalars: `
			text: CAST({decimal} + 0 AS TEXT) => trim_scale($1)::text
			text: CAST({timestamp} + INTERVAL '0 days' AS TEXT) => (btrim(to_json($1::timestamp)::text, '"') || 'Z')`},
	},
	{
		rule: "A negative start of substr counts from the end, and a negative count takes the characters before the start",
		forms: forms{scalars: `
			text: substr({text}, -{1|2|5}) => right($1, $2)
			text: substr({text}, {1|3|5}, -{1|2}) => substr($1, $2 - $3, $3)`},
	},
	{
		rule: "LIKE has no escape character unless it is given one",
		forms: forms{scalars: `
			boolean: ({text} {LIKE|ILIKE} {'a\_b'|'%\%'}) => ($1 $2 $3 ESCAPE '')`},
	},
	{
		rule: "A decimal is never NaN or infinite",
		forms: forms{probes: `
			decimal: CAST({text,float} AS DECIMAL{|(6, 2)}) => finite($1::numeric$2)`},
		setup: `CREATE FUNCTION finite(n numeric) RETURNS numeric RETURN n + 0 * sign(n * 0)::int`,
	},
	{
		rule: "Some SQL that PostgreSQL refuses is taken: an alias in HAVING, a number as a condition, a CASE of numbers and text (none is generated)",
	},
	{
		rule: "Text is read as a number where one is needed, and a cast of text to an integer rounds",
		forms: forms{probes: `
			decimal: ({column text} + 1) => (finite($1::numeric) + 1)
			boolean: ({column text} > 8) => (finite($1::numeric) > 8)
			integer: CAST({text} AS INTEGER) => $1::numeric`},
	},
}

package sqltest

import (
	"slices"
	"strings"
)

// kind is the type of an expression, as far as the generator must know it.
type kind string

const (
	integer     kind = "integer" // small enough that the forms cannot overflow
	long        kind = "long"    // an integer of up to 19 digits
	decimal     kind = "decimal"
	float       kind = "float"
	text        kind = "text"
	boolean     kind = "boolean"
	date        kind = "date"
	timestamp   kind = "timestamp"
	interval    kind = "interval"
	bytes       kind = "bytes"
	json        kind = "json"        // has no equality in PostgreSQL
	approximate kind = "approximate" // a number whose last digits may differ, so nothing is computed from it
)

// ordered lists the kinds that can be compared, the commoner ones more than once.
var ordered = []kind{integer, integer, integer, long, decimal, decimal, float, text, text, text, boolean, date, timestamp, interval, bytes}

// forms is the grammar of expressions, with a form on each line:
//
//	text: substr({text}, -{1|2}) => right($1, $2)
//
// The kind of the result comes first. The part after the arrow is PostgreSQL's text, if that differs, and $1 there is
// whatever filled the first hole. A form with T in it stands for one of each ordered kind. Generator.hole lists the holes.
type forms struct {
	scalars    string // never fail, so it does not matter for which rows an engine computes them
	probes     string // may fail, so they stand only alone in a select list
	aggregates string // # is where FILTER and OVER go
	windows    string // # is a window in which no rows are tied, and @ is any
}

var common = forms{scalars: `
	T: CASE WHEN {boolean} THEN {T} ELSE {T} END
	T: CASE WHEN {boolean} THEN {T} WHEN {boolean} THEN {T} END
	T: CASE {integer} WHEN {integer} THEN {T} WHEN {constant integer} THEN {T} ELSE {T} END
	T: coalesce({T}, {T}, {constant T})
	T: coalesce({column T}, {quoted T})
	T: ifnull({T}, {T}) => coalesce($1, $2)
	T: nullif({T}, {T})
	T: {greatest|least}({T}, {T}, {T})
	T: {scalar T}
	T: {scalar T}

	integer: ({integer} & {integer})
	integer: ({integer} | {integer})
	boolean: ({T} {relation} {ANY|ALL} (ARRAY[{column T}, {T}]))
	boolean: ({column T} = ANY (ARRAY[{constant T}, {constant T}]))
	boolean: ({T} {relation} {T})
	boolean: ({column T} {relation} {constant T})
	boolean: ({column T} {relation} {quoted T})
	boolean: ({quoted T} {relation} {column T})
	boolean: ({column T} {|NOT }BETWEEN {quoted T} AND {T})
	boolean: ({T} {|NOT }IN ({constant T}, {constant T}, {T}))
	boolean: ({column T} {|NOT }IN ({quoted T}, {quoted T}{||, NULL}))
	boolean: ({T} IS {|NOT }NULL)
	boolean: ({T} IS {|NOT }DISTINCT FROM {T})
	boolean: ({T} {|NOT }IN {rows T})
	boolean: ({T} {relation} {ANY|ALL} {rows T})
	boolean: (({T}, {integer}) {|NOT }IN {rows T integer})
	boolean: ({|NOT }EXISTS {rows T})
	boolean: (({T}, {integer}) {relation} ({T}, {integer}))
	boolean: ({integer,long,decimal,float} {relation} {integer,long,decimal,float})
	boolean: ({date,timestamp} {relation} {date,timestamp})
	boolean: ({date,timestamp} {<|>=} {CURRENT_DATE|CURRENT_TIMESTAMP|LOCALTIMESTAMP|now()})
	boolean: ({boolean} AND {boolean})
	boolean: ({boolean} OR {boolean})
	boolean: (NOT {boolean})
	boolean: (NOT {boolean} AND {boolean} OR {integer} + 1 > {integer} IS NULL)
	boolean: ({boolean} IS {|NOT }{TRUE|FALSE|UNKNOWN})
	boolean: ({text} {|NOT }{LIKE|ILIKE} {'%e%'|'L__'|'k000%'|'%1'|''|'%'|'_'|'%ü%'|'0%0'|'%a%b%'|'lee'|'note 1%'})
	boolean: ({text} {|NOT }{LIKE|ILIKE} concat({text}, {'%'|'_'|''}) ESCAPE '')
	boolean: ({text} LIKE {'a!_b'|'%!%'} ESCAPE '!')
	boolean: ({text} {~|~*|!~|!~*} {pattern})
	boolean: regexp_like({text}, {pattern}{|, 'i'})
	boolean: regexp_matches({text}, {pattern}) => ($1 ~ $2)
	boolean: starts_with({text}, {text})
	boolean: ends_with({text}, {text}) => starts_with(reverse($1), reverse($2))
	boolean: contains({text}, {text}) => (strpos($1, $2) > 0)
	boolean: isnan({float}) => ($1 = 'NaN')
	boolean: isfinite({float}) => (abs($1) < 'Infinity')
	boolean: CAST({small} AS BOOLEAN)

	integer: ({integer} {+|-} {integer})
	integer: ({integer} * {small})
	integer: (- {integer} - {small} * 2 + 1)
	integer: abs({integer})
	integer: sign({decimal})
	integer: CAST({decimal} % 1000 AS BIGINT)
	integer: ({long} % 1000)
	integer: CAST({boolean} AS INTEGER)
	integer: {length|char_length|character_length|octet_length}({text})
	integer: octet_length({bytes})
	integer: strlen({text}) => octet_length($1)
	integer: strpos({text}, {text})
	integer: position({'e'|''|'0'|'ï'} IN {text})
	integer: ({date} - {date})
	integer: {year|quarter|month|week|day|hour|minute}({date,timestamp}) => extract($1 FROM $2::timestamptz)
	integer: to_int64({counter})
	long: ({long} % 9000000000000000000 {+|-} {integer})

	decimal: ({decimal} {+|-|*} {integer,long,decimal})
	decimal: ({integer,long} {+|-|*} {decimal})
	decimal: (- {decimal})
	decimal: {abs|round|floor|ceil|ceiling|trunc}({decimal})
	decimal: {round|trunc}({decimal}, {small})
	decimal: CAST({integer,long} AS DECIMAL)
	decimal: CAST({decimal} % 1000 AS DECIMAL(7, {0|1|2}))
	decimal: extract({century|decade|year|quarter|month|week|day|doy|dow|isodow|isoyear|epoch} FROM {date,timestamp})
	decimal: extract({hour|minute|second|milliseconds|microseconds} FROM {timestamp})
	decimal: extract(epoch FROM {timestamp} - {timestamp})
	decimal: {date_part|datepart}('{year|dow|second}', {timestamp}) => extract($2 FROM $3)
	decimal: epoch({timestamp}) => extract(epoch FROM $1)

	float: ({float} {+|-|*} {integer,decimal,float})
	float: (- {float})
	float: {abs|round|floor|ceil|trunc|sign}({float})
	float: sqrt(abs({float}))
	float: CAST({integer,long,decimal} AS DOUBLE PRECISION)
	float: coalesce({float}, {integer,decimal})
	float: pi()

	text: ({text} || {text})
	text: ({text} || {integer} + 0)
	text: {lower|upper|initcap|reverse|md5|trim|btrim|ltrim|rtrim}({text})
	text: {btrim|ltrim|rtrim}({text}, {text})
	text: chr({65|233|8364})
	integer: ascii({text})
	text: trim({LEADING|TRAILING|BOTH} {'0'|'eL'|' '} FROM {text})
	text: {substr|substring}({text}, {0|1|2|4}{|, 0|, 1|, 3})
	text: substring({text} {FROM 2|FOR 2|FROM 2 FOR 3})
	text: substring({text} FROM {pattern})
	text: {left|right|repeat}({text}, {small})
	text: {lpad|rpad}({text}, {small}{|, 'é-'|, ''})
	text: split_part({text}, {','|' '|'/'|''|'0'}, {1|2|3|-1|-2})
	text: replace({text}, {'e'|''|'0'|'00'}, {text})
	text: concat({text}, {integer} + 0, {text})
	text: concat_ws({text}, {text}, {text}, {integer} + 0)
	text: regexp_replace({text}, {pattern}, {'-'|''|'<\&>'|'$1'}{|, 'g'|, 'gi'})
	text: regexp_replace({text}, '(\w)(\d)', '\2\1') => regexp_replace($1, '([0-9A-Za-z_])(\d)', '\2\1')
	text: regexp_substr({text}, {pattern})
	text: regexp_extract({text}, {pattern}) => coalesce(regexp_substr($1, $2), left($1, 0))
	text: regexp_extract({text}, '(\d)(\d)', {1|2}) => coalesce((regexp_match($1, '(\d)(\d)'))[$2], left($1, 0))
	text: CAST({integer,long,date} + 0 AS {TEXT|VARCHAR(3)})
	text: CAST(NOT {boolean} AS TEXT)
	text: to_char({date,timestamp}, {'YYYY-MM-DD HH24:MI:SS.MS'|'Mon FMDD, YY'|'Day DY dy Month'|'IYYY-IW-ID'|'Q WW DDD D'|'HH12 am US'|'FMMonth "of" YYYY'})
	text: ({json} ->> {'a'|'b'|0|1|-1})
	text: ({json} #>> ARRAY[{'a'|'b'|'0'}, {'b'|'0'|'-1'}])
	json: ({json} #> ARRAY[{'a'|'1'}])
	json: ({json} -> {'a'|'b'|0|2|-1})

	date: ({date} {+|-} {small})
	date: ({small} + {date})
	date: CAST({timestamp} AS DATE)
	date: date({timestamp})
	date: make_date(2016, {1|2|12}, abs({small}) + 1)
	date: to_date(to_char({date}, 'DD/MM/YYYY'), 'DD/MM/YYYY')
	timestamp: ({date,timestamp} {+|-} {constant interval})
	timestamp: ({constant interval} + {timestamp})
	timestamp: CAST({date} AS TIMESTAMP)
	timestamp: date_trunc('{century|decade|year|quarter|month|week|day|hour|minute|second|milliseconds}', {date,timestamp})
	timestamp: date_trunc('{month|day|hour}', {timestamp}::timestamptz, {zone})
	timestamp: date_bin({'15 minutes'|'1 day'|'7 hours'|'0.25 seconds'}, {timestamp}, TIMESTAMP '2001-01-01 00:10:00')
	timestamp: ({timestamp}::timestamptz AT TIME ZONE {zone})
	timestamp: timezone({zone}, {timestamp}::timestamptz)
	timestamp: (TIMESTAMP {'2013-11-03 01:30:00'|'2014-03-09 02:30:00'|'2015-06-01'} AT TIME ZONE {zone})
	timestamp: to_timestamp({integer} % 100000)
	timestamp: to_timestamp(to_char({timestamp}, 'YYYY Mon DD HH12:MI:SS PM'), 'YYYY Mon DD HH12:MI:SS PM')
	interval: ({timestamp} - {date,timestamp})
	interval: ({interval} {+|-} {interval})
	interval: (- {interval})
	interval: ({constant interval} * {small})
`, probes: `
	long: ({long} {+|-|*} {integer,long})
	long: {abs|-}({column long})
	long: CAST({decimal,float} AS BIGINT)
	decimal: CAST({integer,decimal} AS DECIMAL({4, 2|3|6, 1|2, 2|20, 3}))
	float: CAST({text} AS FLOAT)
	boolean: CAST({text} AS BOOLEAN)
	text: CAST({float} + 0 AS TEXT)
	text: CAST({constant interval} {+|-} ({timestamp} - {timestamp}) AS TEXT)
	text: CAST({constant interval} {*|/} {2|-4|0.5|2.5} AS TEXT)
	decimal: extract({year|month|day|hour|minute|second|epoch} FROM {constant interval} - ({timestamp} - {timestamp}))
	text: split_part({text}, ',', {small})
	date: make_date(2015, {small}, {28|29|31})
	date: to_date({'2015-02-30'|'2015-13-01'|'2015-3-1'|'x'|'2016/02/29'}, 'YYYY-MM-DD')
	timestamp: to_timestamp({0.5|1383436800.25|-1.5}::float)
	integer: {json|jsonb}_array_length({json}) => json_array_length($2)
	json: {json}
	decimal: TRY_CAST({column text} AS DECIMAL) => CASE WHEN $1 ~* '^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$' THEN $1::numeric END
	approximate: {sqrt|cbrt|ln|log|log10|asin|acos|atan|degrees|radians}({integer,decimal,float})
	approximate: {sin|cos|tan}({integer,float})
	approximate: exp({float})
	approximate: log2({integer}) => log(2, $1::numeric)
	approximate: log({small}, {decimal})
	approximate: {power|pow}({float}, {small})
	approximate: ({small} ^ {float})
	approximate: atan2({integer}, {integer})
	approximate: round({float}, {0|1|2}) => round($1::text::numeric, $2)
	approximate: mod({integer}::float, {small}) => ($1 % nullif($2, 0))
`, aggregates: `
	integer: count(*)#
	integer: count(*)#
	integer: count({T})#
	integer: count(DISTINCT {T})#
	integer: count_if({boolean})# => count(nullif($1, false))#
	decimal: sum({|||DISTINCT }{integer,long,decimal})#
	decimal: sum({integer,decimal} {+|-} {constant integer})#
	T: {min|max}({T})#
	T: any_value({T})# => min($1)#
	T: {arg_min|min_by}({T}, {integer,decimal,text})# => (array_remove(array_agg(CASE WHEN $3 IS NOT NULL THEN $2 END ORDER BY $3, $2)#, NULL))[1]
	T: {arg_max|max_by}({T}, {float,timestamp})# => (array_remove(array_agg(CASE WHEN $3 IS NOT NULL THEN $2 END ORDER BY $3 DESC, $2)#, NULL))[1]
	T: percentile_disc({0|0.25|0.5|0.9|1}) WITHIN GROUP (ORDER BY {T})#
	T: quantile_disc({T}, {0.1|0.5})# => percentile_disc($2) WITHIN GROUP (ORDER BY $1)#
	T: mode() WITHIN GROUP (ORDER BY {T})#
	boolean: {bool_and|bool_or|every}({boolean})#
	text: string_agg({text}, {','|''} ORDER BY {integer,decimal,timestamp}{direction}, $1)#
	text: array_to_string(array_agg({text} ORDER BY {integer,decimal}{direction}, $1)#, '|')
	text: string_agg(DISTINCT {column text}, '; ' ORDER BY $1{direction})#
	approximate: extract(epoch FROM avg({timestamp} - {timestamp})#) => (extract(epoch FROM sum($1 - $2)#) / count($1 - $2)#)
	interval: sum({interval})#
	approximate: {variance|var_samp|var_pop|stddev|stddev_samp|stddev_pop}({column integer,decimal,float})#
	approximate: {covar_samp|covar_pop|corr|regr_slope}({column integer}, {column integer})#
	approximate: percentile_cont({0|0.25|0.5|0.9}) WITHIN GROUP (ORDER BY {integer,decimal}{|::float})#
	approximate: quantile_cont({integer}, 0.75)# => percentile_cont(0.75) WITHIN GROUP (ORDER BY $1)#
	approximate: median({integer,decimal})# => percentile_cont(0.5) WITHIN GROUP (ORDER BY $1)#
`, windows: `
	integer: {rank|dense_rank}()@
	float: {percent_rank|cume_dist}()@
	integer: row_number()#
	integer: ntile({1|3|7|100})#
	T: {lag|lead}({T}{|, 0|, 2|, -1})#
	T: {lag|lead}({T}, {small}, {T})#
	T: {first_value|last_value}({T})#
	T: nth_value({T}, {1|2|5})#
	text: string_agg(left({text}, 1), '')#
`}

// missingAggregates gives PostgreSQL the least and greatest of the types for which it has none.
const missingAggregates = `
	CREATE AGGREGATE min(boolean) (sfunc = booland_statefunc, stype = boolean);
	CREATE AGGREGATE max(boolean) (sfunc = boolor_statefunc, stype = boolean);
	CREATE FUNCTION lesser(a bytea, b bytea) RETURNS bytea RETURN least(a, b);
	CREATE FUNCTION greater(a bytea, b bytea) RETURNS bytea RETURN greatest(a, b);
	CREATE AGGREGATE min(bytea) (sfunc = lesser, stype = bytea);
	CREATE AGGREGATE max(bytea) (sfunc = greater, stype = bytea);
	CREATE FUNCTION to_int64(n bigint) RETURNS bigint RETURN n`

// traps are whole statements that an engine which guesses would answer wrongly. Many must fail. Each begins with the kinds of
// its result, and holes read the table a.
const traps = `
	integer: SELECT count(*) FROM {table} WHERE {qty|QTY|Qty} > {'60'|'-5'|' 7'|'6.5'|'sixty'|'1e1'}
	integer: SELECT count(*) FROM {table} WHERE {Qyt|dierctor|a.nn|b.n|_keys} IS NULL
	integer: SELECT count(*) FROM {table} WHERE seen BETWEEN '2013-11-03 00:00:00' AND {'2013-11-03 23:59:59'|'2013/11/03 6:00'|'2013-11-03T08:00+02'}
	integer: SELECT count(*) FROM {table} WHERE {born|seen} {relation} {|DATE |TIMESTAMP }{'2013-02-30'|'2015-02-29'|'2013-13-01'|'2013-11-03 25:00'|'soon'}
	integer: SELECT count(*) FROM {table} WHERE born {relation} {|DATE |TIMESTAMP }{'2013-11-03 12:00:00'|'2013/11/04'|'Nov 5, 2013'}
	integer: SELECT count(*) FROM {table} WHERE {column date,timestamp,interval} {relation} {column integer,float,boolean}
	integer: SELECT count(*) FROM {table} WHERE {column float,date,timestamp}
	decimal integer: SELECT floor(Qty * 0.1) * 10 AS Qty, count(*) FROM {table} GROUP BY {Qty|1|a.Qty}
	integer integer: SELECT n % 2 AS id, count(*) FROM {table} GROUP BY {id|n|1|n, id}
	integer integer: SELECT abs(n) AS m, count(*) FROM {table} GROUP BY m
	integer text: SELECT -id AS id, _key FROM {table} WHERE id IS NOT NULL ORDER BY {id|id + 0|a.id}, _key LIMIT 3
	integer integer: SELECT n, id FROM {table} GROUP BY {n|3|count(*)}
	integer: SELECT {n|count(*)} FROM {table} WHERE {count(*)|rank() OVER ()} > 1
	integer: SELECT {max(count(*))|n + count(*)|sum(rank() OVER ())|rank()|lengthy(code)|abs(n, n)} FROM {table}
	integer: SELECT DISTINCT n FROM {table} ORDER BY {n|id|2}
	integer: SELECT DISTINCT ON (n) n FROM {table} ORDER BY {n, id|id}
	integer: SELECT n FROM {table} JOIN small b ON a.id = b.id
	integer: SELECT (SELECT b.n FROM small b WHERE b.id {=|<} a.id) FROM {table}
	integer: SELECT n FROM {table} WHERE id = (SELECT max({a.id|b.id|a.id + b.id}) FROM small b)
	integer: SELECT n FROM {table} UNION SELECT {n, id|born|id} FROM small
	integer: SELECT n FROM {table} ORDER BY _key {LIMIT -1|OFFSET -1|LIMIT NULL|LIMIT '2'|LIMIT ALL OFFSET 1|FETCH FIRST 2 ROWS ONLY}
	integer: SELECT count(*) OVER (ORDER BY _key ROWS {-1 PRECEDING|1 FOLLOWING|BETWEEN CURRENT ROW AND 1 PRECEDING|2 PRECEDING}) FROM {table}
	integer integer: SELECT rank() OVER w, count(*) OVER (v ORDER BY id) FROM {table} WINDOW v AS (PARTITION BY n), w AS (v ORDER BY price)
	decimal: SELECT CAST({12345.678|99.995|99.994|-100} AS DECIMAL(4, 2))
	integer: SELECT count(*) FROM {table} GROUP BY price, {spelling}
	decimal integer: SELECT price, count(DISTINCT ratio) FROM {table} GROUP BY price
	integer: SELECT count(*) FROM {table} WHERE INTERVAL '1 day' {relation} INTERVAL '{24|25} hours'
	integer integer: SELECT n, a.id FROM (SELECT coalesce(n, 0) AS n FROM small) b {|LEFT|FULL} JOIN (VALUES (0), (1)) c (n) USING (n) {RIGHT|FULL} JOIN (SELECT id FROM medium) a ON a.id = c.n
	integer integer: SELECT * FROM (SELECT id FROM medium) a LEFT JOIN ((SELECT 1 AS n) b JOIN (SELECT n FROM small) c USING (n)) ON a.id = c.n
	integer integer: SELECT n, count(*) FROM small a {|LEFT|RIGHT|FULL} JOIN small b USING (n) {|LEFT|RIGHT|FULL} JOIN medium c USING (n) GROUP BY n
	integer: SELECT count({n|c.n}) FROM small a JOIN small b USING (n) JOIN medium c ON c.id = a.id
	integer integer: SELECT a.id, c.n FROM {table} {|LEFT|FULL} JOIN (small b {|LEFT|RIGHT} JOIN medium c ON b.n = c.n) ON a.id = b.id
	integer text integer: SELECT {*|n, b.code, c.id} FROM (SELECT code, n FROM small) b {|RIGHT|FULL} JOIN (SELECT id, n FROM medium) c USING (n)
	integer: SELECT n FROM small {UNION|EXCEPT|UNION ALL} SELECT id FROM medium {INTERSECT|EXCEPT|UNION} SELECT Qty FROM large
	integer: SELECT {NULL|'1'|2} UNION SELECT n FROM small
	integer: WITH small AS (SELECT n + 1 AS n FROM small), x (m) AS (SELECT n FROM small) SELECT m FROM x, small WHERE m = n
	integer integer decimal: WITH g AS (SELECT {n|id % 7|id} AS k, count(*) AS c, sum(price) AS s FROM {table} GROUP BY 1) SELECT a.k, a.c, b.s FROM g a {|LEFT|FULL} JOIN g b ON a.k = b.k {|+ 1} {|WHERE a.k > 2|WHERE b.k < 5|WHERE a.k > 2 AND b.k > 2|WHERE a.k > 2 AND b.k > 3|WHERE a.c > 1}
	text integer: WITH g AS (SELECT code, count(DISTINCT n) AS c FROM {table} GROUP BY code) SELECT code, c FROM g WHERE c {relation} (SELECT {max|min}(c) FROM g {|WHERE code > 'b'}) {|OR EXISTS (SELECT 1 FROM g LIMIT 1)|UNION ALL SELECT * FROM g}
	integer integer: WITH g AS (SELECT n, max(id) AS m FROM {table} GROUP BY n) SELECT x.id, x.m FROM (SELECT s.id, m FROM small s JOIN g ON g.n = s.id AND s.id < 3) x {UNION ALL SELECT n, m FROM g|WHERE x.m <= (SELECT sum(m) FROM g)}
	integer: SELECT (WITH g AS (SELECT count(*) AS c FROM medium b WHERE b.n {=|<} a.n) SELECT x.c + y.c FROM g x, g y) FROM small a
	integer integer decimal integer: SELECT {n|id|Qty|id % 50|big} AS k, count(*), sum(price), count(DISTINCT code) FROM {large|medium} GROUP BY k {|, code} ORDER BY k {|DESC} {NULLS FIRST|NULLS LAST}, 2, 3, 4 LIMIT {1|3|20} {|OFFSET 2}
	float integer: SELECT ratio, max(id) FROM large GROUP BY ratio ORDER BY ratio {|DESC} {NULLS FIRST|NULLS LAST} LIMIT {1|5}
	integer: WITH x AS (SELECT n FROM small), {x|y} AS (SELECT n FROM medium) SELECT n FROM x
	integer: SELECT {count(*)|1|count(NULL)|count(n)} FROM {table} {WHERE FALSE|WHERE NULL|} {HAVING count(*) = 0|GROUP BY n|ORDER BY count(*)|}
	integer: SELECT n FROM {table} GROUP BY n {ORDER BY count(*) DESC, n LIMIT 2|HAVING id > 1|ORDER BY id|HAVING n > (SELECT min(b.n) FROM small b WHERE b.id > a.n)}
	integer: SELECT (SELECT count(*) FROM small b WHERE b.n = {a.n|a.id}) FROM {table} GROUP BY n
	integer: SELECT (SELECT count(*) FROM small b WHERE b.n = a.n {GROUP BY b.n|HAVING count(*) > 1|LIMIT 0|OFFSET 1}) FROM {table}
	integer: SELECT count(*) FROM {table} WHERE {|NOT }EXISTS (SELECT {1|count(*)} FROM small b WHERE b.n = a.n {|HAVING count(*) = 0})
	boolean: SELECT {NULL|1} {|NOT }IN (SELECT {n|NULL::integer} FROM small {|WHERE FALSE})
	boolean: SELECT {NULL = NULL|NULL IS NULL|1 IN (NULL)|'a' < 'B'|NULL AND FALSE|'' IS NULL|'10' < '9'|1 BETWEEN NULL AND 0|NOT NULL|'t'::boolean}
	approximate: SELECT {-2 ^ 2|2 ^ 3 ^ 2|2 * 3 ^ 2|1e3|.5 + 5.|1 - -1.5|- - 2.5|round(2.5::float)|round(-2.5)|2.5::float::bigint + 0.0|exp(710::float)|10::float ^ 400}
	decimal: SELECT CAST({1.5|-0.5|999.5|'1.25'|'x'|''} AS DECIMAL({3|3, 1|0|1, 0}))
	text: SELECT CAST(INTERVAL {'1.5 months'|'1 day ago'|'-1 day +02:00'|'100:00'|'1 week 1.5 days'|'1' YEAR|'90' MINUTE|'1.5 years'|'0.1 years'|'1.5' SECOND|'soon'|'5'} AS TEXT)
	text: SELECT CAST(DATE {'2016-01-31'|'2016-02-29'} {+|-} INTERVAL {'1 month'|'1 year'|'13 months 1 day'} AS DATE)::text
	timestamp: SELECT date_trunc('day', seen AT TIME ZONE {zone}) AT TIME ZONE {zone} FROM {table}
	timestamp: SELECT {born + INTERVAL '1 hour'|CAST(born AS TIMESTAMP)|TIMESTAMP '2013-01-01' + INTERVAL '1 day'|seen|seen::timestamp|seen + INTERVAL '1 day'|coalesce(born::timestamp, NULL)} AT TIME ZONE {zone} FROM {table}
	text: SELECT {concat(NULL, 'a')|concat_ws(NULL, 'a')|concat_ws(',', NULL, '', 'a')|concat(1, 2)|NULL|lpad('abc', -1)} FROM small
	integer: SELECT count(*) FROM (SELECT INTERVAL '1 mon' UNION SELECT INTERVAL '30 days') u
`

// form is one line of forms.
type form struct {
	kind             kind
	tartan, postgres string
}

// grammar holds forms by the kind of their result. Those that came from one line with T are one choice.
type grammar struct {
	byKind map[kind][][]form
	lines  [][]form
}

func parseForms(section func(forms) string) grammar {
	all := section(common)
	for _, d := range differences {
		all += "\n" + section(d.forms)
	}
	return parseLines(all)
}

func parseLines(lines string) grammar {
	g := grammar{byKind: map[kind][][]form{}}
	for line := range strings.Lines(lines) {
		result, rest, found := strings.Cut(strings.TrimSpace(line), ": ")
		if !found {
			continue
		}
		var variants []form
		for _, k := range ordered {
			specific := strings.NewReplacer("{T}", "{"+string(k)+"}", " T}", " "+string(k)+"}", "{rows T ", "{rows "+string(k)+" ").Replace(rest)
			f := form{kind: kind(strings.Replace(result, "T", string(k), 1))}
			f.tartan, f.postgres, _ = strings.Cut(specific, " => ")
			if result == "T" && !slices.Contains(variants, f) {
				g.byKind[k] = append(g.byKind[k], []form{f})
			}
			variants = append(variants, f)
		}
		if g.lines = append(g.lines, variants); result != "T" {
			g.byKind[kind(result)] = append(g.byKind[kind(result)], variants)
		}
	}
	return g
}

var (
	scalarForms    = parseForms(func(f forms) string { return f.scalars })
	probeForms     = parseForms(func(f forms) string { return f.probes })
	aggregateForms = parseForms(func(f forms) string { return f.aggregates })
	windowForms    = parseForms(func(f forms) string { return f.windows })
	trapForms      = parseLines(traps)
)

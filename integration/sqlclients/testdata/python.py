import asyncio
import datetime
import decimal

import asyncpg
import pandas
import psycopg
import psycopg2
import sqlalchemy

LATE = "SELECT count(*), sum(distance), min(time_hour) FROM flights WHERE carrier = %s AND dep_delay > %s AND time_hour >= %s"
SINCE = datetime.datetime(2013, 1, 3, tzinfo=datetime.UTC)
ANSWER = (28, 50914, datetime.datetime(2013, 1, 3, 17, tzinfo=datetime.UTC))
VALUES = ("é'\\", b"\x00\xff", -(2**63), decimal.Decimal("-12.345"), 0.5, True, SINCE.date(), SINCE,
          datetime.timedelta(days=1, microseconds=5), [1, None, 3], None)


def check(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


with psycopg.connect() as db:
    check(db.execute("SELECT table_name FROM information_schema.tables WHERE table_schema = %s", ["public"]).fetchall(), [("flights",), ("planes",)])
    types = dict(db.execute("SELECT column_name, data_type FROM information_schema.columns WHERE table_name = %s", ["flights"]))
    check((len(types), types["dest"], types["dep_delay"], types["time_hour"]), (20, "text", "bigint", "timestamp with time zone"))
    for binary in (False, True):
        for prepare in (False, True):
            check(db.execute(LATE, ["UA", 60, SINCE], binary=binary, prepare=prepare).fetchone(), ANSWER)
        for mark in ("%t", "%b"):
            check(db.execute("SELECT " + ", ".join([mark] * len(VALUES)), VALUES, binary=binary).fetchone(), VALUES)
    check(db.execute("SELECT count(*) FROM flights WHERE dest = ANY(%s)", [["ATL", "nowhere"]]).fetchone(), (313,))
    with db.cursor("pages") as cursor:
        check(sum(1 for _ in cursor.execute("SELECT * FROM flights WHERE year = %s", [2013])), 6099)
    with db.cursor().copy("COPY (SELECT flight, time_hour FROM flights) TO STDOUT (FORMAT binary)") as copy:
        copy.set_types(["int8", "timestamptz"])
        check(sum(1 for _ in copy.rows()), 6099)
    try:
        with db.transaction():
            db.execute("UPDATE flights SET dest = 'x'")
        raise AssertionError("a write was taken")
    except psycopg.errors.ReadOnlySqlTransaction:
        check(db.execute("SELECT 1").fetchone(), (1,))

with psycopg2.connect("") as db, db.cursor() as cursor:
    cursor.execute(LATE, ["UA", 60, SINCE])
    check(cursor.fetchone(), ANSWER)
    cursor.execute("SELECT " + ", ".join(["%s"] * len(VALUES)), VALUES)
    check(tuple(bytes(v) if isinstance(v, memoryview) else v for v in cursor.fetchone()), VALUES)


async def with_asyncpg():
    async with asyncpg.create_pool(min_size=1) as pool:
        check(tuple(await pool.fetchrow(LATE % ("$1", "$2", "$3"), "UA", 60, SINCE)), ANSWER)


asyncio.run(with_asyncpg())

for driver in ("psycopg", "psycopg2"):
    engine = sqlalchemy.create_engine(f"postgresql+{driver}://")
    check(sqlalchemy.inspect(engine).get_table_names(), ["flights", "planes"])
    schema = sqlalchemy.MetaData()
    schema.reflect(engine)
    flights = schema.tables["flights"]
    check([c.name for c in flights.primary_key], ["_key"])
    check([c.type.python_type for c in (flights.c.dest, flights.c.dep_delay, flights.c.time_hour)], [str, int, datetime.datetime])
    frame = pandas.read_sql_table("flights", engine)
    check((frame.shape, str(frame.distance.dtype), str(frame.time_hour.dt.tz)), ((6099, 20), "int64", "UTC"))
    late = pandas.read_sql(flights.select().where(flights.c.carrier == "UA", flights.c.dep_delay > 60, flights.c.time_hour >= SINCE), engine)
    check((len(late), late.distance.sum(), late.time_hour.min()), ANSWER)

const assert = require("node:assert/strict");
const { Client } = require("pg");
const Cursor = require("pg-cursor");

async function main() {
  const db = new Client();
  await db.connect();
  const rows = async (text, values) => (await db.query(text, values)).rows;

  assert.deepEqual(await rows("SELECT tablename FROM pg_tables WHERE schemaname = $1", ["public"]), [{ tablename: "flights" }, { tablename: "planes" }]);
  assert.deepEqual(
    await rows("SELECT column_name, udt_name FROM information_schema.columns WHERE table_name = $1 AND column_name = ANY($2) ORDER BY 1",
      ["flights", ["dep_delay", "dest", "time_hour"]]),
    [{ column_name: "dep_delay", udt_name: "int8" }, { column_name: "dest", udt_name: "text" }, { column_name: "time_hour", udt_name: "timestamptz" }]);

  const late = {
    name: "late",
    text: "SELECT count(*), sum(distance), min(time_hour) AS First FROM flights WHERE carrier = $1 AND dep_delay > $2 AND time_hour >= $3",
    values: ["UA", 60, new Date("2013-01-03T00:00:00Z")],
  };
  for (let run = 0; run < 2; run++) { // pg gives 64-bit integers as strings
    assert.deepEqual(await rows(late), [{ count: "28", sum: "50914", first: new Date("2013-01-03T17:00:00Z") }]);
  }
  const bytes = Buffer.from([0, 255]);
  assert.deepEqual(await rows("SELECT $1::bytea AS b, $2::json AS j, $3::float AS f, NOT $4 AS t", [bytes, { a: [1] }, 1.5, false]),
    [{ b: bytes, j: { a: [1] }, f: 1.5, t: true }]);

  const cursor = db.query(new Cursor("SELECT * FROM flights"));
  let count = 0;
  for (let page; (page = await cursor.read(1000)).length > 0; ) count += page.length;
  assert.equal(count, 6099);

  await assert.rejects(db.query("SELECT nope FROM flights"), { code: "42703", position: "8" });
  await db.end();
}

main();

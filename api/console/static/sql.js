// Runs a query and shows its result.
import * as api from "./api.js";
import { chart } from "./chart.js";
import { el, form, grid, href, load, note, pager } from "./dom.js";
import { count, Exact, size, stored } from "./format.js";

const PAGE = 200;
const NUMERIC = ["integer", "decimal", "float", "counter"];

function field(value) {
  if (value === null) return el("span", { class: "muted" }, "NULL");
  if (value instanceof Exact) return value.text;
  return typeof value === "string" ? stored(atob(value), 1000) : String(value);
}

function resultGrid({ columns, types, rows }) {
  const headings = columns.map((label, i) => ({ label, number: NUMERIC.includes(types?.[i]) }));
  return pager(async (first = 0) => ({
    content: grid(headings, rows.slice(first, first + PAGE).map((row) => row.map(field))),
    next: first + PAGE < rows.length && first + PAGE,
  }));
}

function summary({ rows, stats }, milliseconds) {
  const parts = [`${count(rows.length, "row")} in ${Math.round(milliseconds)} ms`, `${size(Number(stats.bytes_read.text))} read`,
    `${count(Number(stats.blocks_skipped.text), "block")} skipped`];
  if (stats.indexes) parts.push(`used ${stats.indexes.join(", ")}`);
  return [note(parts.join(" · ")), (stats.warnings ?? []).map((warning) => el("p", { class: "warning" }, warning))];
}

export function sqlPage(state, tables) {
  const output = el("div", { class: "output" });
  let running;
  const stop = () => running?.abort();
  addEventListener("leave", stop, { once: true });

  function run({ sql }) {
    stop();
    const { signal } = (running = new AbortController());
    history.replaceState(null, "", href({ page: "sql", sql }));
    load(output, async () => {
      const started = performance.now();
      const result = await api.query(sql, signal).catch((error) => { throw signal.aborted ? new Error("Stopped.") : error; });
      return [summary(result, performance.now() - started), el("div", { class: "result" }, resultGrid(result), chart(result))];
    });
  }

  const editor = el("textarea", {
    name: "sql", rows: 4, spellcheck: "false", required: true, "aria-label": "SQL",
    onkeydown(event) { if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form.requestSubmit(); },
  }, state.sql ?? (tables.length ? `SELECT count(*) FROM "${tables[0].name}"` : ""));
  // A query in the address is only filled in: any site can link here, and must not set the server to work.
  return [
    el("h1", {}, "SQL"),
    form(run, editor, el("button", { class: "primary" }, "Run"), el("button", { type: "button", onclick: stop }, "Stop"),
      el("span", { class: "muted" }, "Ctrl+Enter runs")),
    output,
  ];
}

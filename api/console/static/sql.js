// Runs a query and shows its result, beside the columns that it can use.
import * as api from "./api.js";
import { chart, NUMERIC } from "./chart.js";
import { amendAddress, el, form, grid, load, note, pager, problem, show } from "./dom.js";
import { count, Exact, size } from "./format.js";
import { preview } from "./value.js";

const PAGE_ROWS = 200;
const PAGE_CELLS = 5000; // laying out many more freezes the tab

// The last answer, so that leaving the page and coming back does not run the query again.
let last;
addEventListener("signout", () => { last = undefined; });

const quoted = (name) => `"${name.replaceAll('"', '""')}"`;

function field(value, column) {
  if (value === null) return el("span", { class: "muted" }, "NULL");
  if (value instanceof Exact) return value.text;
  return typeof value === "string" ? preview(atob(value), column, 200) : String(value);
}

function resultGrid({ columns, types, rows }) {
  const headings = columns.map((label, i) => ({ label, title: types[i], number: NUMERIC.includes(types[i]) }));
  const length = Math.min(PAGE_ROWS, Math.ceil(PAGE_CELLS / columns.length));
  return pager("result", async (first = 0) => ({
    content: grid(headings, rows.slice(first, first + length).map((row) => row.map((value, i) => field(value, columns[i])))),
    next: first + length < rows.length && first + length,
  }));
}

function summary({ result: { rows, stats, cut }, began, milliseconds }) {
  if (cut) {
    return el("p", { class: "warning" },
      `These are the first ${count(rows.length, "row")}, and the query was stopped there. To get them all, use tartan query or tartan export.`);
  }
  const parts = [`${count(rows.length, "row")} in ${Math.round(milliseconds)} ms`, `${size(Number(stats.bytes_read.text))} read`,
    `${count(Number(stats.blocks_skipped.text), "block")} skipped`];
  if (stats.indexes) parts.push(`used ${stats.indexes.join(", ")}`);
  parts.push(`run at ${began.toLocaleTimeString()}`);
  return [note(parts.join(" · ")), (stats.warnings ?? []).map((warning) => el("p", { class: "warning" }, warning))];
}

// Shows an error with the line that it is about, and selects the place in the editor.
function failure(error, sql, editor) {
  const [, line, column] = error.message.match(/\bline (\d+), column (\d+): /) ?? [];
  const lines = sql.split("\n"), text = lines[line - 1];
  if (text === undefined) return problem(error);
  const before = [...text].slice(0, column - 1).join("");
  const word = text.slice(before.length).match(/^(?:[\p{L}\p{N}_]+|"[^"]*"|'[^']*'|.)?/u)[0];
  if (editor.value === sql) {
    const start = lines.slice(0, line - 1).reduce((length, earlier) => length + earlier.length + 1, before.length);
    editor.focus();
    editor.setSelectionRange(start, start + word.length);
  }
  const view = problem(error);
  view.append(el("div", { class: "source" }, before, el("mark", {}, word || " "), text.slice(before.length + word.length)));
  return view;
}

// Lists the tables. Opening one lists its columns, which can take a read of the table, and so is not done unasked.
function columnList(tables, editor) {
  function insert(text) {
    editor.focus();
    editor.setRangeText(text, editor.selectionStart, editor.selectionEnd, "end");
    editor.dispatchEvent(new Event("input"));
  }
  const entry = (label, type, text) => el("button", { class: "quiet", title: "Put it in the query", onclick: () => insert(text) },
    el("bdi", {}, label), el("span", { class: "muted" }, type));
  async function columnsOf(name) {
    const [columns, { families }] = await Promise.all([api.columnTypes(name), api.table(name)]);
    const names = Object.keys(families), several = names.length > 1;
    return [
      entry("_key", "text", "_key"),
      columns.map((c) => entry(several ? `${c.family}.${c.name}` : c.name, c.type, (several ? `${quoted(c.family)}.` : "") + quoted(c.name))),
      names.filter((family) => !columns.some((c) => c.family === family))
        .map((family) => entry(`cells(${name}, ${family})`, "", `cells(${quoted(name)}, ${quoted(family)})`)),
    ];
  }
  return el("div", { class: "card columns", "aria-label": "Tables and their columns" }, tables.map(({ name }) => {
    const list = el("div");
    return el("details", { ontoggle: (event) => event.target.open && load(list, () => columnsOf(name)) }, el("summary", {}, name), list);
  }));
}

// Returns a query that suits a table. A family whose first rows have different columns is one whose qualifiers are data.
async function firstQuery(table) {
  const SAMPLED_COLUMNS = 500;
  const { rows } = await api.scan(table, { limit: 20, column_limit: SAMPLED_COLUMNS });
  const families = Map.groupBy(rows.flatMap((row) => row.cells), (cell) => cell.family);
  const isWide = (cells) => {
    const distinct = new Set(cells.map((cell) => cell.name)).size;
    return distinct >= SAMPLED_COLUMNS / 2 || (distinct > rows.length && cells.length < 2 * distinct);
  };
  const [wide] = [...families].find(([, cells]) => isWide(cells)) ?? [];
  return `SELECT * FROM ${wide ? `cells(${quoted(table)}, ${quoted(wide)})` : quoted(table)} LIMIT 50`;
}

export async function sqlPage(state, tables, leaving) {
  const initial = state.sql ?? (state.from ? await firstQuery(state.from) : sessionStorage.getItem("sql"))
    ?? (tables.length ? `SELECT count(*) FROM ${quoted(tables[0].name)}` : "");
  const output = el("div", { class: "output" });
  const choice = { chart: state.chart, as: state.as };
  let running;

  function keepText() {
    if (leaving.aborted) return;
    sessionStorage.setItem("sql", editor.value);
    amendAddress({ sql: editor.value, from: null });
  }

  const answer = (run) => [summary(run), el("div", { class: "result" },
    resultGrid(run.result), chart(run.result, choice, (chosen) => amendAddress(Object.assign(choice, chosen))))];

  function run({ sql }) {
    running?.abort();
    const signal = AbortSignal.any([leaving, (running = new AbortController()).signal]), began = new Date();
    keepText();
    history.replaceState(null, ""); // the pager starts again
    last = undefined;
    load(output, async () => {
      try {
        const result = await api.query(sql, signal);
        return answer((last = { sql, result, began, milliseconds: new Date() - began }));
      } catch (error) {
        return signal.aborted ? note("Stopped.") : failure(error, sql, editor);
      }
    }, note("Running…"));
  }

  const editor = el("textarea", {
    name: "sql", rows: 6, spellcheck: "false", required: true, "aria-label": "SQL", oninput: keepText, onblur: keepText,
    onkeydown(event) { if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form.requestSubmit(); },
  }, initial);
  if (last?.sql === initial) show(output, answer(last));
  // A query in the address is only filled in: any site can link here, and must not set the server to work.
  return [
    el("h1", {}, "SQL"),
    el("div", { class: "editor" },
      form(run, editor, el("button", { class: "primary" }, "Run"), el("button", { type: "button", onclick: () => running?.abort() }, "Stop"),
        el("span", { class: "muted" }, "Ctrl+Enter runs")),
      tables.length > 0 && columnList(tables, editor)),
    output,
  ];
}

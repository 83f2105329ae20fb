// Pages through a table's rows, and through the columns and versions of one row.
import * as api from "./api.js";
import { el, form, grid, href, load, note, openDialog, pager, visit } from "./dom.js";
import { bytesOf, plain, stored, timestamp } from "./format.js";
import { openButton, preview } from "./value.js";

const PAGE = 50;
const GRID_COLUMNS = 50; // with more distinct columns than this, rows are listed and not laid out as a grid
const LISTED_COLUMNS = 6;
const VERSIONS = 100;
const VERSION_BYTES = 2000;

// Returns a form that narrows a listing, and the parameters that it stands at.
function narrowing(state, what) {
  const view = form(({ prefix, reverse }) => visit({ ...state, prefix, reverse }),
    el("input", { name: "prefix", value: state.prefix, placeholder: `${what} prefix`, "aria-label": `${what} prefix` }),
    el("label", {}, el("input", { type: "checkbox", name: "reverse", value: "true", checked: !!state.reverse }), "Reverse"),
    el("button", {}, "Apply"));
  return { view, params: { prefix: bytesOf(state.prefix ?? ""), reverse: state.reverse, limit: PAGE } };
}

const columnId = ({ family, name }) => `${family}:${name}`;
const columnLabel = ({ family, name }) => el("span", {}, el("span", { class: "muted" }, `${family}:`), stored(name, 60));

function rowsGrid(table, rows) {
  const keyLink = (row) => el("a", { href: href({ table, key: row.key }) }, stored(row.key));
  const shown = (row) => row.cells.slice(0, LISTED_COLUMNS);
  const more = (row) => row.cells.length > LISTED_COLUMNS && el("a", { href: href({ table, key: row.key }) }, "more…");
  const columns = new Map(rows.flatMap((row) => row.cells).map((cell) => [columnId(cell), cell]));
  if (columns.size > GRID_COLUMNS) {
    const chip = (cell) => el("span", { class: "chip" }, columnLabel(cell), " = ", stored(atob(cell.value), 40));
    return grid(["Key", "", "Cells"], rows.map((row) => [keyLink(row), more(row), el("span", {}, shown(row).map(chip))]));
  }
  const ids = [...columns.keys()].sort();
  return grid(["Key", ...ids.map((id) => columnLabel(columns.get(id)))], rows.map((row) => {
    const values = new Map(row.cells.map((cell) => [columnId(cell), stored(atob(cell.value), 60)]));
    return [keyLink(row), ...ids.map((id) => values.get(id))];
  }));
}

export function rowsPage(table, state) {
  const { view, params } = narrowing(state, "Key");
  return [view, pager("rows", async (cursor) => {
    const { rows, next } = await api.scan(table, { ...params, cursor, column_limit: GRID_COLUMNS + 1 });
    return { next, content: rows.length ? rowsGrid(table, rows) : note("No rows.") };
  })];
}

function openVersions(table, key, family, name) {
  const body = el("div");
  openDialog(columnLabel({ family, name }), body);
  load(body, async () => {
    const versions = await api.versions(table, key, family, name, VERSIONS + 1);
    const whole = (version) => el("div", { class: "whole" }, preview(atob(version.value), plain(name), VERSION_BYTES));
    return [
      grid(["Written", "Value"], versions.slice(0, VERSIONS).map((version) => [timestamp(version.timestamp), whole(version)])),
      versions.length > VERSIONS && note(`These are the newest ${VERSIONS} versions.`),
    ];
  });
}

export async function rowPage(table, state) {
  const heading = el("h2", {}, "Row ", el("code", {}, stored(state.key)));
  const [{ families }, { rows: found }] = await Promise.all([api.table(table), api.scan(table, { key: state.key, column_limit: 1 })]);
  if (!found.length) return [heading, el("p", { class: "warning" }, `The table ${table} has no row with this key.`)];
  const { view, params } = narrowing(state, "Column");
  const section = (family) => el("section", {}, el("h3", {}, family), pager(`family ${family}`, async (cursor) => {
    const { columns, next } = await api.columns(table, state.key, family, { ...params, cursor });
    const rows = columns.map(({ name, value, timestamp: written }) => [
      stored(name), el("div", { class: "clipped" }, stored(atob(value))), timestamp(written), openButton(atob(value), plain(name)),
      el("button", { class: "quiet", onclick: () => openVersions(table, state.key, family, name) }, "Versions"),
    ]);
    return { next, content: rows.length ? grid(["Column", "Value", "Written", "", ""], rows) : note("No columns.") };
  }));
  return [heading, view, Object.keys(families).sort().map(section)];
}

// Pages through a table's rows, and through the columns and versions of one row.
import * as api from "./api.js";
import { el, form, grid, href, load, note, pager } from "./dom.js";
import { bytesOf, stored, timestamp } from "./format.js";

const PAGE = 50;
const GRID_COLUMNS = 50; // with more distinct columns than this, rows are listed and not laid out as a grid
const LISTED_COLUMNS = 6;
const VERSIONS = 100;
const WHOLE_VALUE_BYTES = 1 << 18;

// Returns a form that narrows a listing, and the parameters that it stands at.
function narrowing(state, what) {
  const view = form(({ prefix, reverse }) => { location.hash = href({ ...state, prefix, reverse }); },
    el("input", { name: "prefix", value: state.prefix, placeholder: `${what} prefix`, "aria-label": `${what} prefix` }),
    el("label", {}, el("input", { type: "checkbox", name: "reverse", value: "true", checked: !!state.reverse }), "Reverse"),
    el("button", {}, "Apply"));
  return { view, params: { prefix: bytesOf(state.prefix ?? ""), reverse: state.reverse, limit: PAGE } };
}

const columnId = ({ family, name }) => `${family}:${name}`;
const columnLabel = ({ family, name }) => el("span", {}, el("span", { class: "muted" }, `${family}:`), stored(name, 60));

function rowsGrid(table, rows) {
  const keyLink = (row) => el("a", { href: href({ table: table.name, key: row.key }) }, stored(row.key));
  const shown = (row) => row.cells.slice(0, LISTED_COLUMNS);
  const more = (row) => row.cells.length > LISTED_COLUMNS && el("a", { href: href({ table: table.name, key: row.key }) }, "more…");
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
  return [view, pager(async (cursor) => {
    const { rows, next } = await api.scan(table.name, { ...params, cursor, column_limit: GRID_COLUMNS + 1 });
    return { next, content: rows.length ? rowsGrid(table, rows) : note("No rows.") };
  })];
}

function openVersions(table, key, family, name) {
  const body = el("div");
  const dialog = el("dialog", { onclose: () => dialog.remove() },
    el("header", {}, el("h2", {}, columnLabel({ family, name })), el("button", { onclick: () => dialog.close() }, "Close")), body);
  document.querySelector("main").append(dialog);
  dialog.showModal();
  load(body, async () => {
    const versions = await api.versions(table.name, key, family, name, VERSIONS + 1);
    const whole = (version) => el("div", { class: "whole" }, stored(atob(version.value), WHOLE_VALUE_BYTES));
    return [
      grid(["Written", "Value"], versions.slice(0, VERSIONS).map((version) => [timestamp(version.timestamp), whole(version)])),
      versions.length > VERSIONS && note(`These are the newest ${VERSIONS} versions.`),
    ];
  });
}

export function rowPage(table, state) {
  const { view, params } = narrowing(state, "Column");
  const section = (family) => el("section", {}, el("h3", {}, family), pager(async (cursor) => {
    const { columns, next } = await api.columns(table.name, state.key, family, { ...params, cursor });
    const rows = columns.map(({ name, value, timestamp: written }) => [
      stored(name), el("div", { class: "clipped" }, stored(atob(value))), timestamp(written),
      el("button", { class: "quiet", onclick: () => openVersions(table, state.key, family, name) }, "Versions"),
    ]);
    return { next, content: rows.length ? grid(["Column", "Value", "Written", ""], rows) : note("No columns.") };
  }));
  return [el("h2", {}, "Row ", el("code", {}, stored(state.key))), view, Object.keys(table.families).sort().map(section)];
}

// Chooses the page from the address, and draws the navigation around it.
import * as api from "./api.js";
import { clusterPage } from "./cluster.js";
import { el, form, href, load, note, problem, show } from "./dom.js";
import { size } from "./format.js";
import { rowPage, rowsPage } from "./rows.js";
import { sqlPage } from "./sql.js";
import { diskBytes, storagePage, tablesPage } from "./storage.js";

const main = document.querySelector("main");
const nav = document.querySelector("nav");

const link = (state, current, ...children) => el("a", { href: href(state), "aria-current": current && "page" }, children);

function navigation(state, tables) {
  const page = state.table ? null : state.page ?? "tables";
  return [
    link({}, page === "tables", "Overview"),
    link({ page: "sql" }, page === "sql", "SQL"),
    link({ page: "cluster" }, page === "cluster", "Cluster"),
    el("h2", {}, "Tables"),
    tables.map((table) => link({ table: table.name }, table.name === state.table, el("span", {}, table.name), el("small", {}, size(diskBytes(table))))),
    api.token.get() && el("button", { onclick() { api.token.forget(); render(); } }, "Sign out"),
  ];
}

async function tablePage(state, tables) {
  const table = tables.find(({ name }) => name === state.table);
  if (!table) throw new Error(`There is no table ${state.table}.`);
  const storage = state.page === "storage";
  return [
    el("h1", {}, table.name),
    el("div", { class: "tabs" },
      link({ table: table.name }, !storage, "Rows"),
      link({ table: table.name, page: "storage" }, storage, "Storage"),
      link({ page: "sql", sql: `SELECT * FROM "${table.name}" LIMIT 50` }, false, "Query")),
    storage ? await storagePage(table) : state.key ? rowPage(table, state) : rowsPage(table, state),
  ];
}

function render() {
  const state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  dispatchEvent(new Event("leave"));
  load(main, async () => {
    const tables = await api.tables();
    show(nav, navigation(state, tables));
    if (state.table) return tablePage(state, tables);
    if (state.page === "sql") return sqlPage(state, tables);
    return state.page === "cluster" ? clusterPage(tables) : tablesPage(tables);
  });
}

function askForToken({ detail: error }) {
  const refused = api.token.get();
  api.token.forget();
  show(nav);
  load(main, async () => [
    el("h1", {}, "Sign in"),
    note("This server needs a token. The read scope is enough for the console."),
    form(({ token }) => { api.token.set(token.trim()); render(); },
      el("input", { name: "token", type: "password", "aria-label": "Token", placeholder: "Token", required: true, pattern: " *[!-~]+ *" }),
      el("button", { class: "primary" }, "Sign in")),
    refused && problem(error),
  ]);
}

addEventListener("unauthenticated", askForToken);
addEventListener("hashchange", render);
render();

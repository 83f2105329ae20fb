// Chooses the page from the address, and draws the navigation around it.
import * as api from "./api.js";
import { clusterPage } from "./cluster.js";
import { addressState, el, every, form, href, load, note, problem, show, update, visit } from "./dom.js";
import { size } from "./format.js";
import { loadPage } from "./load.js";
import { rowPage, rowsPage } from "./rows.js";
import { sqlPage } from "./sql.js";
import { storagePage, tablesPage } from "./storage.js";

const main = document.querySelector("main");
const nav = document.querySelector("nav");

let page = new AbortController(); // its signal ends what the page on show is doing
let health; // the latest, or undefined

const link = (state, current, ...children) => el("a", { href: href(state), "aria-current": current && "page" }, children);

function navigation(state) {
  const current = state.table ? null : state.page ?? "tables";
  const trouble = health && health.state !== "healthy" && el("small", { class: health.state }, health.state.replace("_", "-"));
  return [
    link({}, current === "tables", "Overview"),
    link({ page: "sql" }, current === "sql", "SQL"),
    link({ page: "cluster" }, current === "cluster", el("span", {}, "Cluster"), trouble),
    el("h2", {}, "Tables"),
    health?.tables.map(({ name, bytes }) => link({ table: name }, name === state.table, el("span", {}, name), el("small", {}, size(bytes)))),
    api.token.get() && el("button", { onclick: () => askForToken() }, "Sign out"),
  ];
}

function tablePage(state, leaving) {
  const { table, page: tab = "rows" } = state;
  const body = el("div");
  load(body, async () => {
    if (tab === "storage") return storagePage(table);
    if (tab === "load") return loadPage(table, leaving);
    return state.key ? rowPage(table, state) : rowsPage(table, state);
  });
  return [
    el("h1", {}, table),
    el("div", { class: "tabs" },
      link({ table }, tab === "rows", "Rows"),
      link({ table, page: "storage" }, tab === "storage", "Storage"),
      link({ table, page: "load" }, tab === "load", "Load"),
      link({ page: "sql", from: table }, false, "Query")),
    body,
  ];
}

function leave() {
  page.abort();
  page = new AbortController();
  return page.signal;
}

// The navigation comes from the cluster's health, which needs no quorum.
function render() {
  const state = addressState(), leaving = leave();
  update(nav, navigation(state));
  const heard = new Promise((resolve) => every(leaving, async (signal) => {
    health = await api.health(signal).catch(() => health); // the page says what is wrong
    if (!leaving.aborted) update(nav, navigation(state));
    resolve();
  }));
  load(main, async () => {
    if (state.table) return tablePage(state, leaving);
    if (state.page === "cluster") return clusterPage(state, leaving);
    await heard;
    leaving.throwIfAborted();
    if (state.page === "sql") return sqlPage(state, health?.tables ?? [], leaving);
    return health?.catalog === "unavailable" ? clusterPage(state, leaving) : tablesPage(await api.tables()); // which needs the catalog
  });
}

// Clears all that the token has shown, without waiting for the server.
function askForToken(refusal) {
  const refused = api.token.get() && refusal;
  leave();
  health = undefined;
  sessionStorage.clear();
  dispatchEvent(new Event("signout"));
  if (!refusal) history.replaceState(null, "", "#"); // the address can hold a key or a query
  show(nav);
  load(main, async () => [
    el("h1", {}, "Sign in"),
    note("This server needs a token. The read scope is enough for the console."),
    form(({ token }) => { api.token.set(token.trim()); render(); },
      el("input", { name: "token", type: "password", "aria-label": "Token", placeholder: "Token", required: true, pattern: " *[!-~]+ *" }),
      el("button", { class: "primary" }, "Sign in")),
    refused && problem(refused),
  ]);
}

addEventListener("unauthenticated", ({ detail: error }) => askForToken(error));
addEventListener("hashchange", render);
addEventListener("click", (event) => {
  if (event.target.closest("a")?.href === location.href && !(event.ctrlKey || event.metaKey || event.shiftKey)) visit(addressState());
});
render();

// Calls the REST API. The token lasts as long as the tab, and is never put in an address or a cookie.
import { parseExact, percentEncode } from "./format.js";
import { readResult } from "./result.js";

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
};

// Signing out ends every call, so that no late reply can show anything.
let session = new AbortController();
addEventListener("signout", () => {
  session.abort();
  session = new AbortController();
});

const readJSON = (response) => response.json();
const readExact = async (response) => parseExact(await response.text());

async function call(path, { params = {}, read = readJSON, signal, ...request } = {}) {
  const query = Object.entries(params).filter(([, value]) => value).map(([name, value]) => `${name}=${percentEncode(String(value))}`);
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
  signal = AbortSignal.any([session.signal, signal].filter(Boolean));
  const failed = (message) => (cause) => {
    throw cause instanceof TypeError || cause.name === "TimeoutError" ? new Error(message, { cause }) : cause;
  };
  const response = await fetch(`v1/${path}${query.length ? "?" : ""}${query.join("&")}`, { ...request, headers, signal })
    .catch(failed("This node does not answer."));
  if (response.ok) return read(response).catch(failed("The reply broke off before its end."));
  const document = await response.json().catch(() => null); // a proxy's error is not JSON
  const error = new Error(document?.error?.message ?? `${response.status} ${response.statusText}`);
  if (response.status === 401 && !signal.aborted) dispatchEvent(new CustomEvent("unauthenticated", { detail: error }));
  throw error;
}

const tablePath = (table) => `tables/${encodeURIComponent(table)}`;
const encoding = "base64";

export const tables = async () => (await call("tables")).tables;
export const table = (name) => call(tablePath(name));
export const columnTypes = async (table) => (await call(`${tablePath(table)}/columns`)).columns;
export const usage = async (table) => (await call(`${tablePath(table)}/usage`, { params: { encoding } })).families;
export const regions = async (table, signal) => (await call(`${tablePath(table)}/regions`, { params: { encoding }, signal })).regions;
export const nodes = async (signal) => (await call("cluster", { signal })).nodes;
export const health = (signal) => call("cluster/health", { signal });
export const queries = async (signal) => (await call("queries", { signal })).queries;
export const killQuery = (id) => call(`queries/${id}`, { method: "DELETE", read: async () => {} });
export const query = (sql, signal) =>
  call("query", { method: "POST", body: JSON.stringify({ sql }), params: { encoding, inline_errors: true }, read: readResult, signal });

// Returns a page of rows, each with a flat list of its cells.
export async function scan(table, params) {
  const page = await call(`${tablePath(table)}/rows`, { params: { ...params, encoding }, read: readExact });
  const flatten = (cells) => Object.entries(cells).flatMap(([family, columns]) =>
    Object.entries(columns).map(([name, value]) => ({ family, name: atob(name), value })));
  return { next: page.next, rows: page.rows.map((row) => ({ key: atob(row.key), cells: flatten(row.cells) })) };
}

export async function versions(table, key, family, name, limit) {
  const { rows } = await scan(table, { key, columns: `${family}:${name.replace(/[\\,]/g, "\\$&")}`, versions: limit });
  return rows[0]?.cells[0].value ?? [];
}

// Returns a page of one family's columns in a row.
export async function columns(table, key, family, params) {
  if ([key, family].some((name) => name === "." || name === "..")) {
    // A browser would resolve these names in a path, even escaped, so such a row comes from a scan.
    const { rows } = await scan(table, { key, columns: family, versions: 1 });
    const all = (rows[0]?.cells ?? []).filter(({ name }) => name.startsWith(params.prefix)).map(({ name, value }) => ({ name, ...value[0] }));
    return { columns: params.reverse ? all.reverse() : all };
  }
  const page = await call(`${tablePath(table)}/rows/${percentEncode(key)}/${family}`, { params: { ...params, encoding }, read: readExact });
  return { next: page.next, columns: page.columns.map((column) => ({ ...column, name: atob(column.name) })) };
}

// Calls the REST API. The token lasts as long as the tab, and is never put in an address or a cookie.
import { Exact, percentEncode } from "./format.js";

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

const keepExact = (_, value, context) => (typeof value === "number" ? new Exact(context?.source ?? String(value)) : value);

async function call(path, { params = {}, exact = false, ...request } = {}) {
  const query = Object.entries(params).filter(([, value]) => value).map(([name, value]) => `${name}=${percentEncode(String(value))}`);
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
  const response = await fetch(`v1/${path}${query.length ? "?" : ""}${query.join("&")}`, { ...request, headers });
  const text = await response.text().catch((cause) => {
    throw cause.name === "AbortError" ? cause : new Error("The reply broke off before its end.");
  });
  if (response.ok) return JSON.parse(text, exact ? keepExact : undefined);
  const error = new Error(JSON.parse(text).error.message);
  if (response.status === 401) dispatchEvent(new CustomEvent("unauthenticated", { detail: error }));
  throw error;
}

const tablePath = (table) => `tables/${encodeURIComponent(table)}`;
const encoding = "base64";

export const tables = async () => (await call("tables")).tables;
export const nodes = async () => (await call("cluster")).nodes;
export const usage = async (table) => (await call(`${tablePath(table)}/usage`, { params: { encoding } })).families;
export const regions = async (table) => (await call(`${tablePath(table)}/regions`, { params: { encoding } })).regions;
export const query = (sql, signal) => call("query", { method: "POST", body: JSON.stringify({ sql }), params: { encoding }, exact: true, signal });

// Returns a page of rows, each with a flat list of its cells.
export async function scan(table, params) {
  const page = await call(`${tablePath(table)}/rows`, { params: { ...params, encoding }, exact: true });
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
  const page = await call(`${tablePath(table)}/rows/${percentEncode(key)}/${family}`, { params: { ...params, encoding }, exact: true });
  return { next: page.next, columns: page.columns.map((column) => ({ ...column, name: atob(column.name) })) };
}

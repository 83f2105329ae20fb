// Shows the tables, and what each family and column takes on disk.
import * as api from "./api.js";
import { badge, el, grid, href, note, numeric } from "./dom.js";
import { count, size, stored } from "./format.js";

function diskBytes(table) {
  const sizes = Object.values(table.families).map((family) => family.disk_bytes);
  return sizes.includes(undefined) ? null : sizes.reduce((sum, bytes) => sum + bytes, 0);
}

// An auto family also shows what its regions have chosen.
const layouts = ({ layout, chosen_layouts: chosen = [] }) =>
  [badge(layout), [...new Set(chosen.map((choice) => choice.layout))].map((choice) => [" ", badge(choice)])];

export function tablesPage(tables) {
  const families = (table) => Object.entries(table.families).map(([name, family]) => el("span", { class: "chip" }, name, " ", layouts(family)));
  return [
    el("h1", {}, "Overview"),
    tables.length
      ? grid(["Table", numeric("On disk"), "History", "Families"], tables.map((table) =>
        [el("a", { href: href({ table: table.name }) }, table.name), size(diskBytes(table)), table.history ?? el("span", { class: "muted" }, "off"), el("span", {}, families(table))]))
      : [note("There are no tables yet. Load a file to make one:"), el("pre", {}, "tartan import people people.csv --key id")],
  ];
}

const ratio = (usage) => (usage?.disk_bytes ? `${(usage.raw_bytes / usage.disk_bytes).toFixed(1)}×` : "");

function retention({ rule, max_versions: versions, ttl }) {
  if (rule) return JSON.stringify(rule);
  return [versions && `newest ${versions}`, ttl && `for ${ttl}`].filter(Boolean).join(", ") || "every version";
}

const indexes = ({ bitmap_indexes: bitmaps = [], projections = [] }) =>
  [...bitmaps.map((name) => `bitmap(${name})`), ...projections.map(({ order_by: order }) => `projection(${order.join(", ")})`)].join(", ");

function columnsSection(family, columns) {
  const largest = columns.reduce((most, column) => Math.max(most, column.disk_bytes), 1);
  const bar = (column) => el("div", { class: "meter" }, el("div", { style: { width: `${(100 * column.disk_bytes) / largest}%` } }));
  const encodings = ({ encodings: names }) => el("div", { class: "clipped", title: names.join("\n") }, names.join(", "));
  return [
    el("h2", {}, `Columns of ${family}`),
    grid(["Column", "Encodings", numeric("On disk"), numeric("Raw"), numeric("Ratio"), ""], columns.map((column) =>
      [stored(atob(column.name)), encodings(column), size(column.disk_bytes), size(column.raw_bytes), ratio(column), bar(column)])),
  ];
}

function advice(name, { chosen_layouts: chosen = [], suggestions = [] }) {
  return [
    chosen.map(({ layout, reason, regions }) => note(`${name} has the layout ${layout} in ${count(regions, "region")}: ${reason}.`)),
    suggestions.map(({ column, lookups, rows_scanned: rows }) => el("p", { class: "warning" },
      `${count(lookups, "look-up")} by ${name}:${column} scanned ${count(rows, "row")}. A projection ordered by it would serve them.`)),
  ];
}

export async function storagePage(name) {
  const [table, usage] = await Promise.all([api.table(name), api.usage(name)]);
  return el("div", {},
    grid(["Family", "Layout", "Compression", "Keeps", "Indexes", numeric("On disk"), numeric("Raw"), numeric("Ratio"), numeric("Files")],
      Object.entries(table.families).map(([name, family]) => [
        name, layouts(family), family.compression, retention(family), indexes(family),
        size(usage[name]?.disk_bytes), size(usage[name]?.raw_bytes), ratio(usage[name]), usage[name]?.files,
      ])),
    note("Sizes count one replica, and leave out recent writes that are not yet flushed. Raw is every key, qualifier, timestamp and value in full."),
    note(table.history ? `The table keeps ${table.history} of history, which takes ${size(table.history_bytes)}.` : "The table keeps no history."),
    table.protected && note("It is protected from being dropped."),
    Object.entries(table.families).map(([name, family]) => advice(name, family)),
    Object.entries(usage).filter(([, { columns }]) => columns.length).map(([name, { columns }]) => columnsSection(name, columns)));
}

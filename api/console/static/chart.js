// Charts one numeric column of a result against the columns that tell its rows apart: as lines where one of those is a number
// or a time, and as labelled bars otherwise.
import { el, note, show } from "./dom.js";
import { compact, Exact, plain } from "./format.js";

export const NUMERIC = ["integer", "decimal", "float", "counter"];
const TIMES = ["date", "timestamp"];
const FEW_ROWS = 12; // bars read better than a line
const FEW_COLUMNS = 3; // stored values in more columns than this are a listing, which needs the width more than a chart does
const MAX_GROUPING_COLUMNS = 4;
const MAX_BARS = 200;
const COLOURS = ["#1f9d80", "#d9822b", "#4f7fd9", "#c94f7c", "#8a67cf", "#8a9a2b", "#2ba3c4", "#a3714f"];

// Names of columns whose numbers are labels, and not amounts.
const identifier = /zip|post_?code|postal|phone|^_timestamp$|(^|[_:.])(id|key|code|fips|no|num|number)$/i;

const textOf = (value) => (value instanceof Exact ? value.text : typeof value === "string" ? plain(atob(value).slice(0, 200)) : String(value ?? "NULL"));

// A time with no zone is UTC, which is not what Date.parse would take it for.
function secondsOf(text) {
  const [, day, time = "00:00", zone = "Z"] = text.match(/^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+) ?(Z|[-+]\d\d(?::?\d\d)?)?)?$/) ?? [];
  return Date.parse(`${day}T${time}${zone.replace(/^([-+]\d\d):?(\d\d)?$/, (_, hours, minutes = "00") => `${hours}:${minutes}`)}`) / 1000;
}

function describeColumns({ columns, types, rows }) {
  return columns.map((name, i) => {
    const numeric = NUMERIC.includes(types[i]), time = TIMES.includes(types[i]);
    let texts;
    return {
      name, numeric, time, index: i,
      amount: numeric && !identifier.test(name),
      computed: rows.some((row) => row[i] instanceof Exact),
      get texts() { return (texts ??= rows.map((row) => textOf(row[i]))); },
      positions() { return this.texts.map((text) => (time ? secondsOf(text) : Number(text || NaN))); },
    };
  });
}

// Returns the fewest leading columns that give each row a label of its own. For "origin, hour, count(*)" they are the first two.
function groupingColumns(columns) {
  let labels = columns[0].texts;
  let count = 1;
  for (; count < Math.min(MAX_GROUPING_COLUMNS, columns.length - 1) && new Set(labels).size < labels.length; count++) {
    labels = labels.map((label, row) => `${label}\0${columns[count].texts[row]}`);
  }
  return columns.slice(0, count);
}

const labelOf = (columns, row) => columns.map((column) => column.texts[row]).join(" · ");

function bars(labels, y) {
  const values = y.positions().slice(0, MAX_BARS);
  const finite = values.filter(Number.isFinite), low = Math.min(0, ...finite), high = Math.max(0, ...finite);
  const share = (length) => `${(100 * length) / (high - low || 1)}%`;
  const bar = (value, row) => el("div", { class: "bar", title: `${labelOf(labels, row)}: ${y.texts[row]}` },
    el("bdi", {}, labelOf(labels, row)),
    el("div", {}, Number.isFinite(value) && el("div", { style: { marginLeft: share(Math.min(0, value) - low), width: share(Math.abs(value)) } })),
    el("span", { class: "muted" }, Number.isFinite(value) ? compact(value) : y.texts[row]));
  return [el("div", { class: "bars" }, values.map(bar)), y.texts.length > MAX_BARS && note(`These are the first ${MAX_BARS} rows.`)];
}

const isSorted = (column) => {
  const values = column.positions().filter(Number.isFinite);
  return [1, -1].some((sign) => values.every((value, i) => i === 0 || sign * (value - values[i - 1]) >= 0));
};

// Returns the axis and the series of a line chart, or null if the rows do not make one.
function arrangeLines(labels, y) {
  const x = labels.find((column) => column.time) ?? labels.findLast((column) => column.amount);
  if (!x) return null;
  const others = labels.filter((column) => column !== x), xs = x.positions(), series = new Map();
  for (const [row, value] of y.positions().entries()) {
    if (!Number.isFinite(xs[row])) {
      if (x.texts[row] === "NULL") continue;
      return null;
    }
    const name = others.length ? labelOf(others, row) : y.name;
    if (!series.has(name)) series.set(name, new Map());
    if (series.get(name).has(xs[row]) || series.size > COLOURS.length) return null;
    series.get(name).set(xs[row], Number.isFinite(value) ? value : null); // null leaves a gap, and undefined none
  }
  const axis = [...new Set(xs.filter(Number.isFinite))].sort((a, b) => a - b);
  return axis.length < 2 ? null : { x, axis, series, omitted: xs.filter((position) => !Number.isFinite(position)).length };
}

function lines({ x, axis, series, omitted }) {
  const view = el("div", { class: "lines" });
  const style = { stroke: "#7d8c90", grid: { stroke: "#7d8c9030", width: 1 }, ticks: { show: false } };
  const isoTime = (_, seconds) => (seconds == null ? "" : new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " "));
  const plot = new uPlot({
    width: 400, height: 280,
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
    scales: { x: { time: x.time }, y: { range: (_, low, high) => uPlot.rangeNum(Math.min(0, low), Math.max(0, high), 0.05, true) } },
    axes: [{ ...style, space: 64 }, { ...style, values: (_, ticks) => ticks.map(compact) }],
    series: [
      x.time ? { label: `${x.name} (UTC)`, value: isoTime } : { label: x.name },
      ...[...series.keys()].map((label, i) => ({ label, stroke: COLOURS[i], width: 1.5 })),
    ],
  }, [axis, ...[...series.values()].map((points) => axis.map((position) => points.get(position)))], view);
  const resizing = new ResizeObserver(() => {
    if (view.isConnected) return plot.setSize({ width: view.clientWidth, height: 280 });
    resizing.disconnect();
    plot.destroy();
  });
  resizing.observe(view);
  view.plot = plot;
  return [view, omitted > 0 && note(`Rows whose ${x.name} is NULL are left out.`)];
}

// Returns null for a result with nothing to chart. The choice is {chart, as}: a column's name, and "bars" or "lines". Either
// may be missing. The user's changes go to remember.
export function chart(result, choice, remember) {
  if (result.rows.length < 2) return null;
  const columns = describeColumns(result);
  const choices = columns.slice(1).filter((column) => column.numeric);
  if (!choices.length) return null;
  const grouping = groupingColumns(columns);
  const amounts = choices.filter((column) => column.amount && !grouping.includes(column));
  const figure = el("figure");

  function draw(y, kind) {
    const labels = y ? columns.filter((column) => column !== y && (grouping.includes(column) || (column.index < y.index && !column.numeric && y.computed))) : [];
    const arranged = y && arrangeLines(labels, y);
    const ranking = arranged && isSorted(y) && !isSorted(arranged.x); // lines would lose its order
    const asLines = arranged && (kind ? kind === "lines" : result.rows.length > FEW_ROWS && !ranking);
    const choose = (column, as) => {
      remember({ chart: column?.name, as });
      draw(column, as);
    };
    figure.className = y ? "card chart" : "no-chart";
    show(figure,
      el("figcaption", {},
        el("select", { name: "chart", "aria-label": "Column to chart", onchange: (event) => choose(columns[event.target.value], kind) },
          !y && el("option", { value: "" }, "Choose a column to chart"),
          choices.map((column) => el("option", { value: column.index, selected: column === y }, column.name))),
        y && ` by ${labels.map((column) => column.name).join(", ")} `,
        arranged && el("button", { class: "quiet", onclick: () => choose(y, asLines ? "bars" : "lines") }, asLines ? "Show bars" : "Show lines")),
      y && (asLines ? lines(arranged) : bars(labels, y)));
  }
  const obvious = amounts.find((column) => column.computed) ?? (columns.length <= FEW_COLUMNS ? amounts[0] : undefined);
  draw(choices.find((column) => column.name === choice.chart) ?? obvious, choice.as);
  return figure;
}

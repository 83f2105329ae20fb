// Charts one numeric column of a result against its first column: bars for a few rows, a line for many.
import { el, show, svg } from "./dom.js";
import { Exact, plain } from "./format.js";

const MAX_BARS = 31;
const MAX_POINTS = 5000;
const WIDTH = 400;
const decimal = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

const textOf = (value) => (value instanceof Exact ? value.text : typeof value === "string" ? plain(atob(value).slice(0, 200)) : String(value ?? "NULL"));
const numberOf = (value) => (decimal.test(textOf(value)) ? Number(textOf(value)) : NaN);
const shorten = (text, length) => (text.length > length ? text.slice(0, length - 1) + "…" : text);

// Returns a function from values to positions. Its domain always includes zero.
function scale(points, from, to) {
  const values = points.map(({ value }) => value).filter(Number.isFinite);
  const low = Math.min(0, ...values), high = Math.max(0, ...values);
  return Object.assign((value) => from + ((value - low) / (high - low || 1)) * (to - from), { low, high });
}

function bars(points) {
  const step = 26;
  const left = 16 + 7.5 * Math.min(20, Math.max(...points.map(({ label }) => label.length)));
  const x = scale(points, left, WIDTH - 56);
  return svg("svg", { viewBox: `0 0 ${WIDTH} ${points.length * step}` }, points.map(({ label, value }, i) =>
    svg("g", { transform: `translate(0 ${i * step})` },
      svg("text", { x: left - 8, y: 17, "text-anchor": "end" }, shorten(label, 20)),
      Number.isFinite(value) && [
        svg("rect", { x: Math.min(x(0), x(value)), y: 4, width: Math.abs(x(value) - x(0)), height: step - 8, rx: 3 },
          svg("title", {}, `${label}: ${value}`)),
        svg("text", { class: "value", x: Math.max(x(0), x(value)) + 6, y: 17 }, compact.format(value)),
      ])));
}

function line(points) {
  const left = 52, right = WIDTH - 8, bottom = 230;
  const y = scale(points, bottom, 10);
  const path = points.map(({ value }, i) => {
    const verb = Number.isFinite(points[i - 1]?.value) ? "L" : "M"; // a missing value leaves a gap
    return Number.isFinite(value) ? `${verb}${left + (i * (right - left)) / (points.length - 1)} ${y(value)}h0` : "";
  });
  return svg("svg", { viewBox: `0 0 ${WIDTH} ${bottom + 26}` },
    [0, 1, 2, 3, 4].map((i) => y.low + (i * (y.high - y.low)) / 4).map((value) => [
      svg("line", { x1: left, x2: right, y1: y(value), y2: y(value) }),
      svg("text", { class: "value", x: left - 6, y: y(value) + 4, "text-anchor": "end" }, compact.format(value)),
    ]),
    svg("path", { d: path.join("") }),
    svg("text", { x: left, y: bottom + 20 }, shorten(points[0].label, 22)),
    svg("text", { x: right, y: bottom + 20, "text-anchor": "end" }, shorten(points.at(-1).label, 22)));
}

// Returns null for a result with nothing to chart.
export function chart({ columns, rows }) {
  if (rows.length < 2 || rows.length > MAX_POINTS) return null;
  const isNumeric = (i) => rows.some((row) => row[i] !== null) && rows.every((row) => row[i] === null || Number.isFinite(numberOf(row[i])));
  const choices = [...columns.keys()].filter((i) => i > 0 && isNumeric(i));
  if (!choices.length) return null;

  const plot = el("div", { role: "img" });
  function draw(i) {
    const points = rows.map((row) => ({ label: textOf(row[0]), value: numberOf(row[i]) }));
    plot.setAttribute("aria-label", `${columns[i]} by ${columns[0]}`);
    show(plot, points.length <= MAX_BARS ? bars(points) : line(points));
  }
  const first = choices.find((i) => rows.some((row) => row[i] instanceof Exact)) ?? choices[0];
  draw(first);
  return el("figure", { class: "card chart" },
    el("figcaption", {},
      el("select", { "aria-label": "Column to chart", onchange: (event) => draw(event.target.value) },
        choices.map((i) => el("option", { value: i, selected: i === first }, columns[i]))),
      ` by ${columns[0]}`),
    plot);
}

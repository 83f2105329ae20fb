// Draws a table's load over its keys and over time, from the samples taken while the console has been showing it.
import * as api from "./api.js";
import { el, every, grid, href, note, numeric, problem, show, update } from "./dom.js";
import { compact, plain, rangeText, stored } from "./format.js";

const WINDOW = 10 * 60_000; // the longest time on show, in milliseconds
const SAMPLE_WIDTH = 3000; // the longest that one sample stands for
const HEIGHT = 260;

const samplesByTable = new Map();
addEventListener("signout", () => samplesByTable.clear());

const MEASURES = {
  "Reads and writes": (region) => region.reads_per_second + region.writes_per_second,
  Reads: (region) => region.reads_per_second,
  Writes: (region) => region.writes_per_second,
};

// The map has a band for each start key that any sample has. So a region from before a split covers the bands of both halves.
function heatMap(samples, measure) {
  const starts = [...new Set(samples.flatMap(({ regions }) => regions.map((region) => atob(region.start))))].sort();
  const bands = new Map(starts.map((start, band) => [start, band]));
  const end = samples.at(-1).time, span = Math.max(60_000, end - samples[0].time + SAMPLE_WIDTH);
  const hottest = samples.reduce((most, { regions }) => regions.reduce((most, region) => Math.max(most, measure(region)), most), 0);
  const canvas = el("canvas", { width: 1200, height: Math.min(2000, starts.length), style: { height: `${HEIGHT}px` }, role: "img", "aria-label": "Load by key and time" });
  const pen = canvas.getContext("2d");
  const x = (time) => Math.round(canvas.width * (1 - (end - time) / span));
  const y = (band) => Math.floor((canvas.height * band) / starts.length);
  samples.forEach(({ time, regions }, i) => {
    const left = x(Math.max(samples[i - 1]?.time ?? 0, time - SAMPLE_WIDTH));
    for (const region of regions.toSorted((a, b) => measure(a) - measure(b))) { // where bands share a pixel, the hottest shows
      const top = y(bands.get(atob(region.start))), bottom = y(region.end ? bands.get(atob(region.end)) : starts.length);
      const heat = Math.sqrt(measure(region) / (hottest || 1));
      pen.fillStyle = `hsl(${48 - 44 * heat} 90% ${95 - 55 * heat}%)`;
      pen.fillRect(left, top, x(time) - left, Math.max(1, bottom - top));
    }
  });
  canvas.onmousemove = ({ offsetX, offsetY }) => {
    const time = end - span * (1 - offsetX / canvas.clientWidth), start = starts[Math.floor((starts.length * offsetY) / HEIGHT)];
    const sample = samples.find((sample) => sample.time >= time && sample.time - SAMPLE_WIDTH <= time);
    const region = sample?.regions.findLast((region) => atob(region.start) <= start);
    canvas.title = region ? `${new Date(sample.time).toLocaleTimeString()}, ${rangeText(region)}: ${compact(measure(region))} a second` : "";
  };
  const step = Math.ceil(starts.length / 12);
  const keyLabel = (start, band) => band % step === 0 && el("bdi", { style: { top: `${(100 * band) / starts.length}%` } }, start ? plain(start) : "first key");
  const clock = (time) => el("span", {}, new Date(time).toLocaleTimeString());
  return el("div", { class: "heat" }, el("div", { class: "keys" }, starts.map(keyLabel)), canvas,
    el("div", { class: "times" }, clock(end - span), el("span", {}, "0 ", el("span", { class: "ramp" }), ` ${compact(hottest)} a second in a region`), clock(end)));
}

function hotKeys(table, regions) {
  const keys = regions.flatMap((region) => region.hot_keys).sort((a, b) => b.per_second - a.per_second).slice(0, 10);
  return [el("h2", {}, "Hot keys"), keys.length
    ? grid(["Key", numeric("Requests a second")], keys.map(({ key, per_second: rate }) => [el("a", { href: href({ table, key: atob(key) }) }, stored(atob(key))), compact(rate)]))
    : note("No key stands out.")];
}

export function loadPage(table, leaving) {
  const [trouble, map, keys] = [el("div"), el("div", { class: "card", "aria-busy": "true" }), el("div")];
  const draw = () => samplesByTable.has(table) && show(map, heatMap(samplesByTable.get(table), MEASURES[measure.value]));
  const measure = el("select", { "aria-label": "What to show", onchange: draw }, Object.keys(MEASURES).map((name) => el("option", {}, name)));
  every(leaving, async (signal) => {
    try {
      const regions = await api.regions(table, signal), time = Date.now();
      samplesByTable.set(table, [...(samplesByTable.get(table) ?? []).filter((sample) => time - sample.time < WINDOW), { time, regions }]);
      draw();
      update(keys, hotKeys(table, regions));
      show(trouble);
    } catch (error) {
      show(trouble, problem(error));
    }
    map.removeAttribute("aria-busy");
  });
  return [el("p", { class: "legend" }, measure, "Each band is a region. The map fills while this page is open, and keeps ten minutes."), trouble, map, keys];
}

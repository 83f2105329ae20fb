// Shows whether the cluster serves, its nodes, the running queries and a map of each table's regions. It keeps itself up to
// date, with calls that need no quorum.
import * as api from "./api.js";
import { badge, el, every, grid, href, note, numeric, problem, show, update } from "./dom.js";
import { count, rangeText, size } from "./format.js";

const MAPPED_TABLES = 12; // each map asks the nodes that hold the table

const severity = (table) => (table.unavailable ? 2 : table.under_replicated ? 1 : 0);
const words = (state) => state.replace("_", "-");

function verdict(health, nodes) {
  const total = (field) => health.tables.reduce((sum, table) => sum + table[field], 0);
  const dead = nodes.filter((node) => node.state === "dead").length;
  const headline = {
    healthy: "The cluster is serving.",
    under_replicated: "The cluster is serving, with fewer copies than it should have.",
    unavailable: total("healthy") + total("under_replicated") ? "Part of the cluster is not serving." : "The cluster is not serving.",
  }[health.state];
  return el("p", { class: `verdict ${health.state}`, role: "status" }, el("strong", {}, headline),
    dead > 0 && ` ${dead} of ${count(nodes.length, "node")} ${dead === 1 ? "is" : "are"} down.`,
    total("unavailable") > 0 && ` ${count(total("unavailable"), "region")} unavailable.`,
    total("under_replicated") > 0 && ` ${count(total("under_replicated"), "region")} under-replicated.`,
    health.catalog === "unavailable" && " The catalog has lost its majority, so SQL and changes of schema fail.");
}

function nodeGrid(nodes) {
  const zoned = nodes.some((node) => node.zone);
  const columns = [
    ["Node", (node) => el("code", {}, node.id)], ["State", (node) => badge(node.state)], zoned && ["Zone", (node) => node.zone],
    ["REST", (node) => node.http], ["gRPC", (node) => node.grpc], [numeric("Replicas"), (node) => node.regions],
    [numeric("Leads"), (node) => node.leaders], [numeric("Size"), (node) => size(node.bytes)], [numeric("Version"), (node) => node.version],
  ].filter(Boolean);
  return grid(columns.map(([heading]) => heading), nodes.map((node) => columns.map(([, cell]) => cell(node))));
}

function regionMap(regions, nodes) {
  function role(region, node) {
    if (!region.replicas.includes(node.id)) return "";
    if (node.state === "dead") return "lost";
    // An idle leader keeps its title until a request finds out that its majority is gone.
    return region.leader === node.id && region.state !== "unavailable" ? "leader" : "follower";
  }
  const line = (label, classOf) => [label, el("div", { class: "tiles" }, regions.map((region) => el("span", {
    class: `tile ${classOf(region)}`, title: `Region ${region.id}, ${words(region.state)}: ${rangeText(region)}, ${size(region.bytes)}`,
  })))];
  const holders = new Set(regions.flatMap((region) => region.replicas));
  return el("div", { class: "map" },
    line(el("span", { class: "muted" }, "State"), (region) => `state ${region.state}`),
    nodes.filter((node) => holders.has(node.id))
      .map((node) => line(el("code", {}, node.zone ? `${node.zone} · ${node.http}` : node.http), (region) => role(region, node))));
}

async function tableSection(table, nodes, mapped, signal) {
  const counts = [count(table.healthy + table.under_replicated + table.unavailable, "region"),
    ...["under_replicated", "unavailable"].filter((state) => table[state]).map((state) => `${table[state]} ${words(state)}`)];
  return el("section", { class: "card" },
    el("h3", {}, el("a", { href: href({ page: "cluster", only: table.name }) }, table.name)), note(counts.join(", ")),
    mapped && await api.regions(table.name, signal).then((regions) => regionMap(regions, nodes), problem));
}

const legend = () => el("p", { class: "legend" }, [
  ["state healthy", "healthy"], ["state under_replicated", "under-replicated"], ["state unavailable", "unavailable"],
  ["leader", "leader"], ["follower", "follower"], ["lost", "on a dead node"],
].map(([kind, label]) => el("span", {}, el("span", { class: `tile ${kind}` }), label)));

function queryGrid(queries) {
  const kill = ({ id }) => el("button", {
    class: "quiet",
    onclick: ({ target }) => api.killQuery(id).then(() => "Killed", (error) => error.message).then((outcome) => target.replaceWith(outcome)),
  }, "Kill");
  return queries.length > 0 && [el("h2", {}, "Running queries"), grid([numeric("Seconds"), "", "Token", "From", "SQL"], queries.map((query) =>
    [query.seconds.toFixed(1), kill(query), query.token, query.from, el("div", { class: "clipped", title: query.sql }, el("code", {}, query.sql))]))];
}

export function clusterPage(state, leaving) {
  const [status, members, running, maps] = [el("div", { "aria-busy": "true" }), el("div"), el("div"), el("div")];
  const figures = el("div", {}, members, running, el("h2", {}, "Regions, in order of key"), legend(), maps);
  let latest, heard;

  // The verdict has a loop of its own, since the other two ask more nodes, and wait for one that hangs.
  every(leaving, async (signal) => {
    try {
      const [health, nodes] = await Promise.all([api.health(signal), api.nodes(signal)]);
      const first = !latest;
      [latest, heard] = [{ health, nodes }, new Date()];
      update(status, verdict(health, nodes));
      update(members, nodeGrid(nodes));
      if (first) followTables();
      figures.classList.remove("stale");
    } catch (error) {
      show(status, el("p", { class: "verdict unknown", role: "status" }, el("strong", {}, "The state of the cluster is unknown."), ` ${error.message}`,
        heard && ` What follows is from ${heard.toLocaleTimeString()}. Try the address of another node.`));
      figures.classList.add("stale");
    }
    status.removeAttribute("aria-busy");
  });
  every(leaving, (signal) => api.queries(signal).then((queries) => update(running, queryGrid(queries)), () => show(running)));
  const followTables = () => every(leaving, async (signal) => {
    const tables = latest.health.tables.filter(({ name }) => !state.only || name === state.only).sort((a, b) => severity(b) - severity(a));
    if (!figures.classList.contains("stale")) update(maps, await Promise.all(tables.map((table, i) => tableSection(table, latest.nodes, i < MAPPED_TABLES, signal))));
  });
  return [el("h1", {}, "Cluster"), status, figures];
}

// Shows the nodes, and a map of which holds each region.
import * as api from "./api.js";
import { badge, el, grid, note, numeric, problem } from "./dom.js";
import { count, plain, size } from "./format.js";

function regionMap(regions, nodes) {
  const bound = (key, open) => (key ? plain(atob(key)) : open);
  const tile = (region, node) => el("span", {
    class: `tile ${region.leader === node.id ? "leader" : region.replicas.includes(node.id) ? "follower" : ""}`,
    title: `Region ${region.id}: ${bound(region.start, "first key")} to ${bound(region.end, "last key")}, ${size(region.bytes)}`,
  });
  return el("div", { class: "map" }, nodes.map((node) =>
    [el("code", {}, node.http), el("div", { class: "tiles" }, regions.map((region) => tile(region, node)))]));
}

async function tableSection({ name }, nodes) {
  const map = await api.regions(name).then((regions) => [note(count(regions.length, "region")), regionMap(regions, nodes)], problem);
  return el("section", { class: "card" }, el("h3", {}, name), map);
}

export async function clusterPage(tables) {
  const nodes = await api.nodes();
  return [
    el("h1", {}, "Cluster"),
    grid(["Node", "State", "REST", "gRPC", numeric("Replicas"), numeric("Leads"), numeric("Size")], nodes.map((node) =>
      [el("code", {}, node.id), badge(node.state), node.http, node.grpc, node.regions, node.leaders, size(node.bytes)])),
    el("h2", {}, "Regions, in order of key"),
    el("p", { class: "legend" }, el("span", { class: "tile leader" }), "leader", el("span", { class: "tile follower" }), "follower",
      el("span", { class: "tile" }), "not on this node"),
    await Promise.all(tables.map((table) => tableSection(table, nodes))),
  ];
}

// Builds the page from nodes. No string is ever parsed as markup, so stored text can only be text.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (child != null && child !== false) node.append(child);
  return node;
}

export const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const show = (target, ...children) => {
  target.replaceChildren();
  fill(target, {}, children);
};

// A heading is a label, or {label, number: true} for a column that is aligned right.
export function grid(headings, rows) {
  const align = (i) => (headings[i].number ? { class: "number" } : {});
  return el("div", { class: "grid" },
    el("table", {},
      el("thead", {}, el("tr", {}, headings.map((heading, i) => el("th", align(i), heading.label ?? heading)))),
      el("tbody", {}, rows.map((row) => el("tr", {}, row.map((cell, i) => el("td", align(i), cell)))))));
}

export const numeric = (label) => ({ label, number: true });
export const note = (text) => el("p", { class: "note" }, text);
export const badge = (text) => el("span", { class: `badge ${text}` }, text);
export const problem = (error) => el("pre", { class: "error", role: "alert" }, error.message);

// Shows what render returns, or why it failed. Of several loads into one target, the last one begun wins.
export async function load(target, render) {
  const turn = (target.turn = Symbol());
  target.setAttribute("aria-busy", "true");
  const content = await render().catch(problem);
  if (target.turn !== turn) return;
  show(target, content);
  target.removeAttribute("aria-busy");
}

// Pages through a listing. fetchPage takes a cursor and returns {content, next}.
export function pager(fetchPage) {
  const view = el("div");
  const open = (cursors) => load(view, async () => {
    const { content, next } = await fetchPage(cursors.at(-1));
    const paged = next || cursors.length > 0;
    return [content, paged && el("div", { class: "pager" },
      el("button", { disabled: cursors.length === 0, onclick: () => open(cursors.slice(0, -1)) }, "Previous"),
      `Page ${cursors.length + 1}`,
      el("button", { class: "next", disabled: !next, onclick: () => open([...cursors, next]) }, "Next"))];
  });
  open([]);
  return view;
}

export const form = (submit, ...children) => el("form", {
  onsubmit(event) {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  },
}, children);

// Addresses within the console keep their state after the "#", so that they can be shared and gone back to.
export const href = (state) => "#" + new URLSearchParams(Object.entries(state).filter(([, value]) => value));

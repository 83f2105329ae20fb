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

export const show = (target, ...children) => {
  target.replaceChildren();
  fill(target, {}, children);
};

// Is show, but leaves the target alone if nothing has changed, which keeps the selection, the focus and tooltips.
export function update(target, ...children) {
  const next = fill(target.cloneNode(), {}, children);
  if (!next.isEqualNode(target)) target.replaceChildren(...next.childNodes);
}

// A heading is a label, or {label, title, number} where number aligns the column right.
export function grid(headings, rows) {
  const align = (i) => (headings[i].number ? { class: "number" } : {});
  return el("div", { class: "grid" },
    el("table", {},
      el("thead", {}, el("tr", {}, headings.map((heading, i) => el("th", { ...align(i), title: heading.title }, heading.label ?? heading)))),
      el("tbody", {}, rows.map((row) => el("tr", {}, row.map((cell, i) => el("td", align(i), cell)))))));
}

export const numeric = (label) => ({ label, number: true });
export const note = (text) => el("p", { class: "note" }, text);
export const badge = (text) => el("span", { class: `badge ${text}` }, text);
export const problem = (error) => el("pre", { class: "error", role: "alert" }, error.message);

// Shows what render returns, or why it failed. What the target showed goes at once, since it may be out of date. Of several
// loads into one target, the last one begun wins.
export async function load(target, render, meanwhile) {
  const turn = (target.turn = Symbol());
  target.setAttribute("aria-busy", "true");
  show(target, meanwhile);
  const content = await render().catch(problem);
  if (target.turn !== turn) return;
  show(target, content);
  target.removeAttribute("aria-busy");
}

const REFRESH_MILLISECONDS = 2000;
const PATIENCE_MILLISECONDS = 8000;

// Runs refresh now, and again and again while the tab is in view, until leaving aborts. Its argument aborts if it takes too long.
export async function every(leaving, refresh) {
  for (let first = true; !leaving.aborted; first = false) {
    if (first || !document.hidden) await refresh(AbortSignal.any([leaving, AbortSignal.timeout(PATIENCE_MILLISECONDS)]));
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MILLISECONDS));
  }
}

// Pages through a listing. fetchPage takes a cursor and returns {content, next}. The browser's history keeps the place under
// the pager's name, for Back and for a reload.
export function pager(name, fetchPage) {
  const view = el("div");
  const turnTo = (cursors) => {
    history.replaceState({ ...history.state, [name]: cursors }, "");
    open(cursors);
  };
  const open = (cursors) => load(view, async () => {
    const { content, next } = await fetchPage(cursors.at(-1));
    const paged = next || cursors.length > 0;
    return [content, paged && el("div", { class: "pager" },
      el("button", { disabled: cursors.length === 0, onclick: () => turnTo(cursors.slice(0, -1)) }, "Previous"),
      `Page ${cursors.length + 1}`,
      el("button", { class: "next", disabled: !next, onclick: () => turnTo([...cursors, next]) }, "Next"))];
  }, [...view.childNodes]); // the page before stays, dimmed, so that the buttons do not jump
  open(history.state?.[name] ?? []);
  return view;
}

export function openDialog(title, ...children) {
  const dialog = el("dialog", { onclose: () => dialog.remove() },
    el("header", {}, el("h2", {}, title), el("button", { onclick: () => dialog.close() }, "Close")), children);
  document.querySelector("main").append(dialog);
  dialog.showModal();
}

export const form = (submit, ...children) => el("form", {
  onsubmit(event) {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  },
}, children);

// Addresses within the console keep their state after the "#", so that they can be shared and gone back to.
export const href = (state) => "#" + new URLSearchParams(Object.entries(state).filter(([, value]) => value));

export const addressState = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

// Changes the address without leaving the page.
export const amendAddress = (changes) => history.replaceState(history.state, "", href({ ...addressState(), ...changes }));

// Goes to an address. If that is the one on show, it loads it afresh from its first page.
export function visit(state) {
  if (href(state) !== href(addressState())) return void (location.hash = href(state));
  history.replaceState(null, "");
  dispatchEvent(new Event("hashchange"));
}

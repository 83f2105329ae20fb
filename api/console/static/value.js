// Shows a stored value whole, and saves it to a file.
import { el, openDialog } from "./dom.js";
import { plain, rawBytes, size, stored } from "./format.js";

function save(bytes, name) {
  const link = el("a", { href: URL.createObjectURL(new Blob([rawBytes(bytes)], { type: "application/octet-stream" })), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// A browser lays out one long text in a time that freezes the tab. Of blocks, it lays out only those in view.
const BLOCK_CHARACTERS = 8192;

function blocks(text) {
  const pattern = new RegExp(`[^]{1,${BLOCK_CHARACTERS}}(?:\\n|$)|[^]{1,${BLOCK_CHARACTERS}}`, "gu");
  return (text.match(pattern) ?? []).map((block) => el("div", {}, block));
}

export function openValue(bytes, name) {
  openDialog(`${name}, ${size(bytes.length)}`,
    el("div", { class: "value", tabindex: 0 }, blocks(plain(bytes))),
    el("p", {}, el("button", { onclick: () => save(bytes, name) }, "Save")));
}

export const openButton = (bytes, name) => el("button", { class: "quiet", onclick: () => openValue(bytes, name) }, "Open");

// Shows the start of a value, and a way to the rest if there is more.
export const preview = (bytes, name, limit) => [stored(bytes, limit), bytes.length > limit && [" ", openButton(bytes, name)]];

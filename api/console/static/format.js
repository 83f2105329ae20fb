// Keys, qualifiers and values are held as strings with one character for each byte.
import { el } from "./dom.js";

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
// Control characters, and those that would reorder the text around them.
const unprintable = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/;

const hex = (byte) => byte.charCodeAt(0).toString(16).padStart(2, "0");

export const bytesOf = (text) => Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");

export function rawBytes(bytes) {
  const array = new Uint8Array(bytes.length);
  for (let i = 0; i < bytes.length; i++) array[i] = bytes.charCodeAt(i);
  return array;
}

export const percentEncode = (bytes) => bytes.replace(/[^\w-]/g, (byte) => "%" + hex(byte));

// Returns the text that the bytes spell, or null if they are binary. With cut, they may end inside a character.
function textOf(bytes, cut) {
  try {
    const decoder = cut ? new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }) : utf8;
    const text = decoder.decode(rawBytes(bytes), { stream: cut });
    return unprintable.test(text) ? null : text;
  } catch {
    return null;
  }
}

const hexOf = (bytes) => Array.from(bytes, hex).join(" ");

export const plain = (bytes) => textOf(bytes, false) ?? hexOf(bytes);

// Shows up to limit bytes, as text or else in hex.
export function stored(bytes, limit = 200) {
  if (bytes === "") return el("span", { class: "muted" }, "empty");
  const head = bytes.slice(0, limit);
  const cut = head.length < bytes.length;
  const text = textOf(head, cut);
  return el("span", {},
    text === null ? el("span", { class: "hex", title: "Binary, shown in hex" }, hexOf(head)) : el("bdi", {}, text),
    cut && el("span", { class: "muted" }, ` … ${size(bytes.length)}`));
}

export function size(bytes) {
  if (bytes == null) return "unknown";
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  let unit = 0;
  for (; bytes >= 1024 && unit < units.length - 1; unit++) bytes /= 1024;
  return `${unit ? bytes.toFixed(1) : bytes} ${units[unit]}`;
}

export const rangeText = ({ start, end }) => `${start ? plain(atob(start)) : "first key"} to ${end ? plain(atob(end)) : "last key"}`;

export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// A number in a reply, kept as it was written, since a JavaScript number would round a long one.
export class Exact {
  constructor(text) { this.text = text; }
}

export const parseExact = (text) =>
  JSON.parse(text, (_, value, context) => (typeof value === "number" ? new Exact(context?.source ?? String(value)) : value));

export function timestamp(microseconds) {
  const date = new Date(microseconds.text / 1000);
  const text = Number.isNaN(date.getTime()) ? microseconds.text : date.toISOString().replace("T", " ").replace("Z", " UTC");
  return el("span", { class: "muted", title: `${microseconds.text} µs` }, text);
}

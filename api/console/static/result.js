// Reads a query's result as it arrives, and stops at a size that a tab can hold.
import { parseExact } from "./format.js";

const MAX_ROWS = 10_000;
const MAX_VALUES = 250_000;
const MAX_BYTES = 16 << 20;

// No string can hold either of these, since their quotes and line breaks would be escaped.
const ROWS = '],"rows":[';
const FAILURE = '\n{"error":';

// The reply must be in base64. Then each "[" after ROWS begins a row, until a "{" begins the statistics or an error.
// Returns the reply's object. One that was cut short has `cut` set, and no statistics.
export async function readResult(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let head = "", rowsBegun = 0, values = 0, bytes = 0, ending = false;
  const pieces = [];
  for (;;) {
    let { value: piece, done } = await reader.read();
    if (done) return wholeResult(head + pieces.join(""));
    if (pieces.length === 0) {
      const start = (head += piece).indexOf(ROWS);
      if (start < 0) continue;
      [head, piece] = [head.slice(0, start + ROWS.length), head.slice(start + ROWS.length)];
    }
    pieces.push(piece);
    bytes += piece.length;
    rowsBegun += piece.split("[").length - 1;
    values += piece.split(",").length - 1;
    ending ||= piece.includes("{");
    if (!ending && (rowsBegun > MAX_ROWS || ((values > MAX_VALUES || bytes > MAX_BYTES) && rowsBegun > 1))) {
      reader.cancel();
      const rows = pieces.join("").split("]", Math.min(MAX_ROWS, rowsBegun - 1));
      return { ...parseExact(`${head}${rows.join("]")}]]}`), cut: true };
    }
  }
}

function wholeResult(text) {
  const failure = text.lastIndexOf(FAILURE);
  if (failure >= 0) throw new Error(JSON.parse(text.slice(failure)).error.message);
  return parseExact(text);
}

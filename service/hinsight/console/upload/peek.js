// Learn a file's columns, and a few of its rows, before anything is stored.

import { graphPath, post, send } from "../lib/api.js";

const HEAD_BYTES = 1 << 20;
const WHOLE_CHECK_BYTES = 4 << 20;
const PEEKED_CHARACTERS = 1 << 16;
const DELIMITERS = ["\t", "::", ",", ";", "|", " "];

export const isNumber = (cell) => /^-?\d+([.,]\d+)?$/.test(cell);

/**
 * Gives `columns`, `rows` and `header`, and `checked`: the part of the file that a dry run is to read.
 * Delimited UTF-8 is read here. The server names the columns of any other file.
 */
export async function peek(file, reading, graphName, signal) {
  const head = reading.encoding ? null : await headText(file).catch(() => null);
  const found = head && delimited(head.text.slice(0, PEEKED_CHARACTERS), reading);
  if (!found) return { ...(await askServer(file, reading, graphName, signal)), rows: [], checked: file };
  const isLarge = file.size > WHOLE_CHECK_BYTES && head.isCut;
  return { ...found, checked: isLarge ? new Blob([head.text.slice(0, head.text.lastIndexOf("\n") + 1)]) : file };
}

async function headText(file) {
  const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  const isZipped = first === 0x1f && second === 0x8b;
  const bytes = isZipped
    ? file.stream().pipeThrough(new DecompressionStream("gzip"))
    : file.slice(0, 2 * HEAD_BYTES).stream();
  const reader = bytes.getReader();
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let text = "";
  for (let size = 0; size < HEAD_BYTES;) {
    const { value, done } = await reader.read();
    if (done) return { text, isCut: false };
    text += decoder.decode(value, { stream: true });
    size += value.length;
  }
  reader.cancel();
  return { text, isCut: true };
}

function delimited(text, reading) {
  if (/^\s*[[{]|\0/.test(text)) return null;
  const tables = (reading.delimiter ? [reading.delimiter] : DELIMITERS).map((each) => evenRows(text, each));
  const rows = tables.find(Boolean);
  if (!rows) return null;
  const header = reading.header ?? !rows[0].some(isNumber);
  const names = rows[0].map((cell) => cell.trim());
  const isUsable = (name) => header && name && names.indexOf(name) === names.lastIndexOf(name);
  return {
    header,
    columns: names.map((name, at) => (isUsable(name) ? name : String(at + 1))),
    rows: rows.slice(+header),
  };
}

/** The rows of the commonest width, or null if the delimiter does not make a table of the text. */
function evenRows(text, delimiter) {
  const rows = splitRows(text, delimiter).slice(0, text.length < PEEKED_CHARACTERS ? undefined : -1);
  const byWidth = [...Map.groupBy(rows, (row) => row.length).values()];
  const even = byWidth.reduce((most, each) => (each.length > most.length ? each : most), []);
  return even[0]?.length > 1 && even.length >= 0.6 * rows.length ? even : null;
}

function splitRows(text, delimiter) {
  const between = [...delimiter].map((each) => `\\u{${each.codePointAt(0).toString(16)}}`).join("");
  const cell = new RegExp(`(?:"((?:[^"]|"")*)"|([^\\r\\n]*?))(${between}|\\r\\n?|\\n|$)`, "guy");
  const rows = [[]];
  for (const [, quoted, bare, end] of text.matchAll(cell)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? bare);
    if (end !== delimiter) rows.push([]);
  }
  return rows.filter((row) => row.some(Boolean));
}

/** A dry run that asks for a column which no file has is refused at once, with a list of those that it does have. */
async function askServer(file, reading, graphName, signal) {
  const params = { ...reading, source_column: "(which?)", dry_run: true };
  const error = await send(post(graphPath(graphName, "/edges"), { params, file }), signal).catch((error) => error);
  const { columns: names = [], width } = error.facts ?? {};
  if (!names.length && !width) throw error;
  const header = !width && (reading.header ?? !names.some(isNumber));
  const columns = Array.from({ length: width || names.length }, (_, at) => (header && names[at]) || String(at + 1));
  return { header, columns };
}

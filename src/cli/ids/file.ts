import { createReadStream } from "node:fs";
import { addAbortSignal, type Readable } from "node:stream";
import { gunzipSync } from "node:zlib";
import { decodeLines, isGzip, unreadable } from "../../config/text-file.js";
import { errorCode } from "../../errors.js";
import { badFile, chooseColumn, MAX_LINES, noIds, tooLarge } from "./column.js";
import { readCsv } from "./csv.js";
import { looksLikeJson, readJson } from "./json.js";

export const MAX_ID_FILE_BYTES = 32 * 2 ** 20;
const SIZE_LIMIT = `${MAX_ID_FILE_BYTES / 2 ** 20} MiB`;

export interface IdList {
  /** In lower case and in the file's order, each once. */
  ids: string[];
  /** Rows that should hold an id, and do not. */
  badLines: number[];
  /** Lines that were taken for a title. */
  passedOver: number[];
  /** The name of the column that was read, if it has one. */
  column?: string;
}

async function readBytes(stream: Readable, label: string, signal: AbortSignal): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let length = 0;
  try {
    for await (const chunk of addAbortSignal(signal, stream)) {
      length += chunk.length;
      if (length > MAX_ID_FILE_BYTES) break;
      chunks.push(chunk);
    }
  } catch (error) {
    signal.throwIfAborted();
    throw unreadable(error, label);
  }
  if (length > MAX_ID_FILE_BYTES) throw tooLarge(label, SIZE_LIMIT);
  return Buffer.concat(chunks);
}

function unpack(bytes: Buffer, label: string): Buffer {
  const isWorkbook = ["504b0304", "d0cf11e0"].includes(bytes.toString("hex", 0, 4));
  if (isWorkbook) throw badFile(label, "is a workbook or a zip archive. Save the sheet as CSV.");
  if (!isGzip(bytes)) return bytes;
  try {
    return gunzipSync(bytes, { maxOutputLength: MAX_ID_FILE_BYTES });
  } catch (error) {
    if (errorCode(error) === "ERR_BUFFER_TOO_LARGE") throw tooLarge(label, SIZE_LIMIT);
    throw badFile(label, "is a damaged or partial gzip file. Copy it again.");
  }
}

/** Undefined for a file with nothing in it. Throws UsageError unless there is an id, and one column that holds them. */
export function parseIds(bytes: Buffer, column: string | undefined, label: string): IdList | undefined {
  // A finding may hold a NUL, `copy` ends joined files with Ctrl-Z, and a ticket puts a fence around what is pasted.
  const text = decodeLines(unpack(bytes, label), label)
    .replaceAll("\0", "")
    .replaceAll("\x1a", "")
    .replace(/^```\w*$/gm, "");
  if (text.trim() === "") return undefined;
  if (text.split("\n", MAX_LINES + 2).length > MAX_LINES + (text.endsWith("\n") ? 1 : 0)) {
    throw tooLarge(label, `${MAX_LINES} lines`);
  }
  const { columns, lines, passedOver } = (looksLikeJson(text) ? readJson : readCsv)(text, column, label);
  const chosen = chooseColumn(columns, column, label);
  const found = chosen.ids();
  const ids = [...new Set(found.flat())];
  if (ids.length === 0) throw noIds(chosen.name ? `${label}, in its column ${JSON.stringify(chosen.name)},` : label);
  const badLines = lines.filter((_, index) => found[index]?.length === 0);
  return { ids, badLines, passedOver, column: chosen.name || undefined };
}

/** `-` is standard input, which alone may be empty: a filter before it may have matched nothing. */
export async function readIdFile(path: string, column: string | undefined, signal: AbortSignal): Promise<IdList> {
  const label = path === "-" ? "Standard input" : `The file ${path}`;
  const bytes = await readBytes(path === "-" ? process.stdin : createReadStream(path), label, signal);
  const list = parseIds(bytes, column, label);
  if (!list && path !== "-") throw noIds(label);
  return list ?? { ids: [], badLines: [], passedOver: [] };
}

import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import { parseJson } from "../json.js";
import { DamagedObjectError, stampOf } from "./entry.js";
import type { Compression, Entry } from "./sink.js";

/** Far above any batch of ours, and below the longest string that Node can hold. */
export const MAX_OBJECT_BYTES = 256 * 1024 * 1024;
// Each chunk of output is a round trip to the thread pool, which is slow while the event loop is busy.
const CHUNK_BYTES = 256 * 1024;
const LINE_FEED = 0x0a;

export function toNdjson(entries: Entry[]): Buffer {
  const bytes = Buffer.allocUnsafe(entries.reduce((size, entry) => size + Buffer.byteLength(entry.json) + 1, 0));
  let offset = 0;
  for (const entry of entries) {
    offset += bytes.write(entry.json, offset);
    bytes[offset++] = LINE_FEED;
  }
  return bytes;
}

export async function encode(entries: Entry[], compression: Compression): Promise<Buffer> {
  const bytes = toNdjson(entries);
  return compression === "gzip" ? promisify(gzip)(bytes, { chunkSize: CHUNK_BYTES }) : bytes;
}

/** `where` names the object in the error. */
export async function decode(bytes: Uint8Array, compression: Compression, where: string): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const line of (await toText(bytes, compression, where)).split("\n")) {
    const json = line.trim();
    if (json === "") continue;
    const stamp = stampOf(parseJson(json));
    if (!stamp) throw new DamagedObjectError(where);
    entries.push({ ...stamp, json });
  }
  return entries;
}

async function toText(bytes: Uint8Array, compression: Compression, where: string): Promise<string> {
  try {
    const options = { chunkSize: CHUNK_BYTES, maxOutputLength: MAX_OBJECT_BYTES };
    const plain = compression === "gzip" ? await promisify(gunzip)(bytes, options) : bytes;
    return new TextDecoder("utf-8", { fatal: true }).decode(plain);
  } catch {
    throw new DamagedObjectError(where);
  }
}

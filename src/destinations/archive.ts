import { SinkError } from "../errors.js";
import { decode, encode } from "./encoding.js";
import type { Archive, Compression } from "./sink.js";

/** Where an archive keeps its bytes. Paths are relative to the location and use slashes. */
export interface Objects extends Pick<Archive, "name" | "check" | "close"> {
  /** Atomic, durable and create-only. False when the path is taken. */
  create(path: string, bytes: Buffer, signal: AbortSignal): Promise<boolean>;
  has(path: string, signal: AbortSignal): Promise<boolean>;
  read(path: string, signal: AbortSignal): Promise<Uint8Array | undefined>;
  /** Every path under a folder, sorted. */
  list(folder: string, signal: AbortSignal): AsyncIterable<string>;
}

const EVENTS = "events/";
const EXTENSIONS: Record<Compression, string> = { none: ".ndjson", gzip: ".ndjson.gz" };
const OTHER: Record<Compression, Compression> = { none: "gzip", gzip: "none" };
// Keys come back from the state and from listings. None may lead out of events/ or name a hidden file.
const UNSAFE_KEY = /(^|\/)(\.|\/)|[\\\p{Cc}]/u;

/** The layout and encoding that a folder and S3 share. */
export function createArchive(objects: Objects, preferred: Compression): Archive {
  function pathOf(key: string, extension = ""): string {
    if (UNSAFE_KEY.test(key)) {
      throw new SinkError(`${JSON.stringify(key)} cannot name a batch in ${objects.name}. Restore the state.`);
    }
    return EVENTS + key + extension;
  }

  return {
    name: objects.name,
    check: (signal) => objects.check(signal),
    close: () => objects.close(),

    async create({ key, entries, compression = preferred }, signal) {
      signal.throwIfAborted();
      const twin = pathOf(key, EXTENSIONS[OTHER[compression]]);
      const [taken, bytes] = await Promise.all([objects.has(twin, signal), encode(entries, compression)]);
      return !taken && objects.create(pathOf(key, EXTENSIONS[compression]), bytes, signal);
    },

    async read(key, signal) {
      signal.throwIfAborted();
      for (const compression of [preferred, OTHER[preferred]]) {
        const path = pathOf(key, EXTENSIONS[compression]);
        const bytes = await objects.read(path, signal);
        if (bytes) return { key, compression, entries: await decode(bytes, compression, `${path} in ${objects.name}`) };
      }
      return undefined;
    },

    async *keys(prefix, signal) {
      let previous: string | undefined;
      for await (const path of objects.list(pathOf(prefix), signal)) {
        signal.throwIfAborted();
        const key = /^(.+)\.ndjson(\.gz)?$/.exec(path.slice(EVENTS.length))?.[1];
        if (key === undefined || key === previous || UNSAFE_KEY.test(key)) continue;
        previous = key;
        yield key;
      }
    },
  };
}

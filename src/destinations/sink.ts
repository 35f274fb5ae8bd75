export type Compression = "gzip" | "none";

/** What identifies one document. Times are epoch milliseconds. */
export interface Stamp {
  /** `event.id` */
  id: string;
  /** `nordstellar.revision` */
  revision: number;
  /** `nordstellar.fingerprint` */
  fingerprint: string;
  /** `@timestamp` */
  timestamp: number;
  /** `nordstellar.observed_at` */
  observedAt: number;
  /** `organization.id` */
  projectId?: string;
  /** `nordstellar.secrets` */
  secrets?: string;
}

/** One document, serialized once for all sinks. */
export interface Entry extends Stamp {
  /** One line of JSON, without the line break. */
  json: string;
}

export interface Batch {
  /** `project=<id>/month=<YYYY-MM or undated>/<name>`, without `events/` and without an extension. */
  key: string;
  /** Fixed with the key, so that every attempt names the same object. Absent: the archive's own default. */
  compression?: Compression;
  entries: Entry[];
}

export interface Rejection {
  /** The position in `batch.entries`. */
  index: number;
  /** The sink's reason, less any quoted value. */
  reason: string;
}

interface Output {
  /** The location, safe to print. */
  readonly name: string;
  /** Proves that writing will work and prepares for it. Throws an error that says how to fix what is wrong. */
  check(signal: AbortSignal): Promise<void>;
  close(): Promise<void>;
}

/** Takes documents one by one. It may get a batch again after a crash, and several batches at once. */
export interface Sink extends Output {
  /** Resolves when every entry is stored or rejected for a fault of its own. Throws when the sink is at fault. */
  write(batch: Batch, signal: AbortSignal): Promise<Rejection[]>;
  /** For a sink that holds one document per event: the stamps of those ids that it has, at this moment. */
  lookup?(ids: string[], signal: AbortSignal): Promise<Stamp[]>;
}

/** Epoch milliseconds of `@timestamp`: `from` is inclusive, and `to` exclusive. */
export interface ScanFilter {
  projectId?: string;
  from?: number;
  to?: number;
}

/** Holds the newest document of each event. An entry with the same `observedAt` replaces the stored one. */
export interface IndexSink extends Required<Sink> {
  /** Every document that was stored before the call, by id. Writing and removing meanwhile are safe. */
  scan(filter: ScanFilter, signal: AbortSignal): AsyncIterable<Entry>;
  /** Deletes documents, and gives how many of them there were. */
  remove(ids: string[], signal: AbortSignal): Promise<number>;
  /** Proves the rights to scan, replace and remove, and changes nothing. */
  checkRemoval(signal: AbortSignal): Promise<void>;
}

/** Keeps whole batches as objects that are never partial. Only commands that take data back change one. */
export interface Archive extends Output {
  /** Atomic, durable and create-only, for an empty batch too. False when the key is taken, perhaps by a lost reply. */
  create(batch: Batch, signal: AbortSignal): Promise<boolean>;
  /** The object under this key, whichever its compression. Throws DamagedObjectError if it does not decode. */
  read(key: string, signal: AbortSignal): Promise<Batch | undefined>;
  /** The keys under a prefix that is empty or ends in a slash, in the same order each time, folder by folder. */
  keys(prefix: string, signal: AbortSignal): AsyncIterable<string>;
  /** Atomically gives an object new entries, or none. It keeps its key and compression, and loses its older versions. */
  replace(batch: Batch, signal: AbortSignal): Promise<void>;
  /** Deletes an object with all its versions. A missing key is no error. */
  remove(key: string, signal: AbortSignal): Promise<void>;
  /** Removes all but current objects under a prefix of a versioned bucket, such as what a killed `replace` left. */
  purge(prefix: string, signal: AbortSignal): Promise<void>;
  /** Proves the rights to replace, remove and purge, and changes nothing among the documents. */
  checkRemoval(signal: AbortSignal): Promise<void>;
  /** A small JSON text beside the documents, which outlives the state. A name is formed like a key of the state. */
  readNote(name: string, signal: AbortSignal): Promise<string | undefined>;
  /** Atomic and durable. The last writer wins. */
  writeNote(name: string, text: string, signal: AbortSignal): Promise<void>;
}

export function isArchive(sink: Sink | Archive): sink is Archive {
  return "create" in sink;
}

export function isIndex(sink: Sink | Archive): sink is IndexSink {
  return "scan" in sink;
}

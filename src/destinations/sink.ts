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

interface Destination {
  /** The location, safe to print. */
  readonly name: string;
  /** Proves that writing will work and prepares for it. Throws an error that says how to fix what is wrong. */
  check(signal: AbortSignal): Promise<void>;
  close(): Promise<void>;
}

/** Takes documents one by one. It may get a batch again after a crash, and several batches at once. */
export interface Sink extends Destination {
  /** Resolves when every entry is stored or rejected for a fault of its own. Throws when the sink is at fault. */
  write(batch: Batch, signal: AbortSignal): Promise<Rejection[]>;
  /** For a sink that holds one document per event: the stamps of those ids that it has, at this moment. */
  lookup?(ids: string[], signal: AbortSignal): Promise<Stamp[]>;
}

/** Keeps whole batches as objects that are never partial and never rewritten. */
export interface Archive extends Destination {
  /** Atomic, durable and create-only, for an empty batch too. False when the key is taken, perhaps by a lost reply. */
  create(batch: Batch, signal: AbortSignal): Promise<boolean>;
  /** The object under this key, whichever its compression. Throws DamagedObjectError if it does not decode. */
  read(key: string, signal: AbortSignal): Promise<Batch | undefined>;
  /** The keys under a prefix that is empty or ends in a slash, in the same order each time, folder by folder. */
  keys(prefix: string, signal: AbortSignal): AsyncIterable<string>;
}

export function isArchive(sink: Sink | Archive): sink is Archive {
  return "create" in sink;
}

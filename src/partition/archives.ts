import { DamagedObjectError } from "../destinations/entry.js";
import type { Archive, Batch, Entry, Stamp } from "../destinations/sink.js";
import { SinkError } from "../errors.js";
import { spanOf } from "../state/intervals.js";
import { batchPrefix, type Partition, partitionOfBatch } from "../state/partition.js";
import { PartitionState } from "../state/partition-state.js";
import { ProjectRecord } from "../state/project.js";
import { dateOf, stampKey, takenRevision } from "../state/row.js";
import type { State } from "../state/value.js";

/** The partitions that have an object in the archive: all of them, or one project's. */
export async function partitionsIn(archive: Archive, projectId: string, signal: AbortSignal): Promise<Partition[]> {
  const partitions = new Map<string, Partition>();
  for await (const key of archive.keys(projectId && `project=${projectId}/`, signal)) {
    const partition = partitionOfBatch(key);
    if (partition) partitions.set(batchPrefix(partition), partition);
  }
  return [...partitions.values()];
}

/** A partition's keys, oldest first. */
export async function keysIn(archive: Archive, partition: Partition, signal: AbortSignal): Promise<string[]> {
  const keys: string[] = [];
  for await (const key of archive.keys(batchPrefix(partition), signal)) keys.push(key);
  return keys.sort();
}

/** Undefined for a damaged object too, which `verify` reports. */
export function readIfSound(archive: Archive, key: string, signal: AbortSignal): Promise<Batch | undefined> {
  return archive.read(key, signal).catch((error: unknown) => {
    if (!(error instanceof DamagedObjectError)) throw error;
    return undefined;
  });
}

/** Every readable object of a partition, oldest first. */
export async function* batchesIn(archive: Archive, partition: Partition, signal: AbortSignal): AsyncGenerator<Batch> {
  for (const key of await keysIn(archive, partition, signal)) {
    signal.throwIfAborted();
    const batch = await readIfSound(archive, key, signal);
    if (batch) yield batch;
  }
}

// Objects are never added to, so a batch that was copied in parts has the keys KEY, KEY-1, KEY-2 and so on.
const partKey = (key: string, part: number): string => (part === 0 ? key : `${key}-${part}`);
export const batchKeyOf = (key: string): string => key.replace(/(\/\d+-[\da-f]+)(-\d+)+$/, "$1");

/** All parts of a batch. Undefined when the archive has none. */
export async function readBatch(archive: Archive, key: string, signal: AbortSignal): Promise<Entry[] | undefined> {
  let entries: Entry[] | undefined;
  for (let part = 0; ; part++) {
    const stored = await readIfSound(archive, partKey(key, part), signal);
    if (!stored) return entries;
    entries = [...(entries ?? []), ...stored.entries];
  }
}

/** Creates the batch's object. If the key is taken, it gives what stands there instead. */
export async function claimKey(archive: Archive, batch: Batch, signal: AbortSignal): Promise<Batch> {
  if (await archive.create(batch, signal)) return batch;
  const existing = await archive.read(batch.key, signal);
  if (existing) return { ...batch, entries: existing.entries };
  throw new SinkError(`${archive.name} says that ${batch.key} exists, but does not return it. Check its read rights.`);
}

/** Stores a batch. A taken key is read back, and what it lacks goes into the next part. Safe to repeat and to race. */
export async function topUp(
  archive: Archive,
  batch: Batch,
  month: string,
  signal: AbortSignal,
  beforeNextPart: () => Promise<void>,
): Promise<void> {
  const identity = (stamp: Stamp): string => `${stampKey(stamp, month)}#${stamp.revision}`;
  let { entries } = batch;
  for (let part = 0; entries.length > 0; part++) {
    if (part > 0) await beforeNextPart();
    const stored = await claimKey(archive, { ...batch, key: partKey(batchKeyOf(batch.key), part), entries }, signal);
    const present = new Set(stored.entries.map(identity));
    entries = entries.filter((entry) => !present.has(identity(entry)));
  }
}

/** Which revisions of which events a sink holds in one partition. */
export class Contents {
  readonly #revisions = new Map<string, Pick<Stamp, "revision" | "fingerprint" | "observedAt">[]>();

  constructor(private readonly month: string) {}

  static async of(archive: Archive, partition: Partition, signal: AbortSignal): Promise<Contents> {
    const contents = new Contents(partition.month);
    for await (const { entries } of batchesIn(archive, partition, signal)) contents.add(entries);
    return contents;
  }

  add(stamps: Stamp[]): this {
    for (const stamp of stamps) {
      const { revision, fingerprint, observedAt } = stamp;
      const key = stampKey(stamp, this.month);
      this.#revisions.set(key, [...(this.#revisions.get(key) ?? []), { revision, fingerprint, observedAt }]);
    }
    return this;
  }

  has(stamp: Stamp): boolean {
    return (
      this.#revisions.get(stampKey(stamp, this.month))?.some(({ revision }) => revision === stamp.revision) ?? false
    );
  }

  hasContent(stamp: Stamp): boolean {
    return (
      this.#revisions.get(stampKey(stamp, this.month))?.some(({ fingerprint }) => fingerprint === stamp.fingerprint) ??
      false
    );
  }

  /** Two states count an event's revisions apart. One from another state must not pass for newer than it is, or older. */
  contradicts(stamp: Stamp): boolean {
    return (this.#revisions.get(stampKey(stamp, this.month)) ?? []).some((held) =>
      held.revision === stamp.revision
        ? held.fingerprint !== stamp.fingerprint
        : held.revision < stamp.revision !== held.observedAt < stamp.observedAt,
    );
  }
}

/** Whether the archive holds a revision that the ledger does not know, and that a run would therefore write again. */
export async function findUnrecorded(
  state: State,
  archive: Archive,
  partitions: Partition[],
  signal: AbortSignal,
): Promise<boolean> {
  for (const partition of partitions) {
    const record = new ProjectRecord(state, partition.projectId);
    const stored = new PartitionState(state, partition, record, { ttlMs: 0, urgent: false });
    for await (const { key, entries } of batchesIn(archive, partition, signal)) {
      const isUnrecorded = async (): Promise<boolean> => {
        if (stored.checkpoint.pending.some((intent) => intent.key === batchKeyOf(key))) return false;
        const find = await stored.ledger.lookup(spanOf(entries.map((entry) => dateOf(entry, partition.month))));
        return entries.some((entry) => entry.revision > takenRevision(find(stampKey(entry, partition.month))));
      };
      // The checkpoint is read only when what we have of it does not explain the object.
      if ((await isUnrecorded()) && (await stored.read().then(isUnrecorded))) return true;
    }
  }
  return false;
}

import type { Archive, Batch, Entry } from "../destinations/sink.js";
import { clip } from "../state/intervals.js";
import { batchPrefix, monthRange, UNDATED } from "../state/partition.js";
import { type LedgerRow, rowKey, stampKey } from "../state/row.js";
import type { State } from "../state/value.js";
import { batchKeyOf, keysIn } from "./archives.js";
import { recordRows, removeRows } from "./ledger.js";
import { type Change, rewriteObject } from "./rewrite.js";
import { archivedRow } from "./rows.js";
import type { Screen } from "./screen.js";
import { using } from "./sinks.js";
import type { PartitionWriter } from "./writer.js";

/** Taking data back from one partition. A dry run holds no lease, and only counts. */
export interface Removal {
  writer: PartitionWriter;
  dryRun?: boolean;
  signal: AbortSignal;
}

/** A damaged object is an error here: it may hold what is to go. */
async function eachObject(
  { writer, signal }: Removal,
  visit: (batch: Batch, archive: Archive) => Promise<void>,
): Promise<void> {
  for (const target of writer.sinks.archives) {
    for (const key of await using(target, () => keysIn(target.sink, writer.stored.partition, signal))) {
      signal.throwIfAborted();
      const batch = await target.sink.read(key, signal);
      if (batch) await visit(batch, target.sink);
    }
  }
}

/** Changes every archived document of the partition. */
export async function rewritePartition(removal: Removal, change: Change): Promise<void> {
  const { writer, dryRun, signal } = removal;
  await eachObject(removal, async (batch, archive) => {
    if (dryRun) return void batch.entries.forEach(change);
    await rewriteObject(archive, batch, change, signal, {
      // Another erasure may have taken over while we were stalled, and we must not put back what it removed.
      beforeWrite: () => writer.stored.lease.renew(),
      // A sink that is owed this batch has not raised its alerts yet.
      keepAlerts: Object.values(writer.stored.checkpoint.owed).flat().includes(batchKeyOf(batch.key)),
    });
  });
  await purgeVersions(removal);
}

/** Also when nothing matched: a run that was killed may have left an old version behind. */
async function purgeVersions({ writer, dryRun, signal }: Removal): Promise<void> {
  for (const { sink } of dryRun ? [] : writer.sinks.archives)
    await sink.purge(batchPrefix(writer.stored.partition), signal);
}

export interface Erased {
  /** The ids of the findings that went whole, and of those in which an address was replaced. */
  removed: Set<string>;
  redacted: Set<string>;
}

/** Applies the suppression list to the ledger and then to the archives, so that a kill leaves nothing that looks missing. */
export async function erasePartition(removal: Removal, screen: Screen, state: State): Promise<Erased> {
  const { stored } = removal.writer;
  const { projectId, month } = stored.partition;
  const erased: Erased = { removed: new Set(), redacted: new Set() };
  const found = new Map<string, LedgerRow>();
  const held = new Set<string>();
  await eachObject(removal, async ({ entries }) => {
    for (const entry of entries) {
      const key = stampKey(entry, month);
      const verdict = screen.document(entry, projectId);
      held.add(key);
      if (verdict.erasedBy) found.set(key, screen.row(archivedRow(entry, month), projectId, verdict.erasedBy));
      else if (verdict.entry !== entry) erased.redacted.add(entry.id);
    }
  });

  // Every revision of a finding goes, also one that does not name the person.
  const gone = new Set(found.keys());
  const changed: LedgerRow[] = [];
  for (const { name } of stored.checkpoint.segments) {
    for (const row of await stored.ledger.rows((segment) => segment.name === name)) {
      const key = rowKey(row);
      const after = screen.row(row, projectId, found.get(key)?.erasedBy);
      found.delete(key);
      if (after !== row) changed.push(after);
      if (screen.holds(after) && held.has(key)) gone.add(key);
      if (after !== row) (screen.holds(after) ? erased.removed : erased.redacted).add(row.id);
    }
  }
  for (const key of gone) erased.removed.add(key.replace(/@.*/, ""));
  for (const id of erased.removed) erased.redacted.delete(id);
  if (removal.dryRun) return erased;

  if (changed.length + found.size > 0) await recordRows(stored, [...changed, ...found.values()]);
  const change = (entry: Entry): Entry | undefined =>
    gone.has(stampKey(entry, month)) ? undefined : screen.document(entry, projectId).entry;
  await (gone.size + erased.redacted.size > 0 ? rewritePartition(removal, change) : purgeVersions(removal));
  await deleteOrphans(removal, state);
  return erased;
}

/** Marks the rows of documents that were found in an index. */
export async function eraseRows({ writer }: Removal, screen: Screen, erasedBy: Map<Entry, string>): Promise<void> {
  const rows: LedgerRow[] = [];
  for (const [entry, hash] of erasedBy) {
    const row = (await writer.rowsOf([entry]))(entry);
    if (row) rows.push(screen.row(row, writer.project.id, hash));
  }
  await recordRows(writer.stored, rows);
}

/** A crash can leave a segment that nothing refers to, with summaries in it. */
async function deleteOrphans({ writer: { stored } }: Removal, { store }: State): Promise<void> {
  const keys = await store.list(stored.ledger.prefix);
  const isOrphan = (key: string): boolean =>
    !stored.checkpoint.segments.some(({ name }) => stored.ledger.prefix + name === key);
  // If the lease is still ours after the listing, none of them is a segment that another run is about to use.
  if (keys.some(isOrphan)) await stored.lease.renew();
  for (const key of keys.filter(isOrphan)) await store.delete(key);
}

/** Deletes the objects whose documents are all older than `floor`, and then their rows. Counts the expired documents that went, and that stay. */
export async function prunePartition(
  removal: Removal,
  floor: number,
  state: State,
): Promise<{ removed: number; remaining: number }> {
  const { writer, dryRun, signal } = removal;
  const { month } = writer.stored.partition;
  const isExpiredMonth = month !== UNDATED && monthRange(month).to <= floor;
  const kept = new Set<string>();
  const keptBatches = new Set<string>();
  const [deleted, remaining] = [new Set<string>(), new Set<string>()];
  const identity = (entry: Entry): string => `${stampKey(entry, month)}#${entry.revision}`;
  await eachObject(removal, async ({ key, entries }, archive) => {
    // An empty object keeps a paused run from writing under its key, so it stays as long as its month.
    if (entries.length > 0 ? entries.every(({ timestamp }) => timestamp < floor) : isExpiredMonth) {
      for (const entry of entries) deleted.add(identity(entry));
      if (!dryRun) await archive.remove(key, signal);
      return;
    }
    keptBatches.add(batchKeyOf(key));
    for (const entry of entries) kept.add(stampKey(entry, month));
    for (const entry of entries) if (entry.timestamp < floor) remaining.add(identity(entry));
  });
  const counts = { removed: deleted.size, remaining: remaining.size };
  if (dryRun) return counts;
  await purgeVersions(removal);

  // An undated event keeps its row, or the next listing would load it again as new. So does one that an archive still has.
  const isExpired = (row: LedgerRow): boolean => month !== UNDATED && row.date < floor && !kept.has(rowKey(row));
  await removeRows(writer.stored, isExpired, ({ covered, listed, owed }) => {
    const debts = Object.entries(owed).map(
      ([sink, keys]) => [sink, keys.filter((key) => keptBatches.has(key))] as const,
    );
    return {
      ...(month !== UNDATED && { covered: clip(covered, { from: floor }), listed: clip(listed, { from: floor }) }),
      owed: Object.fromEntries(debts.filter(([, keys]) => keys.length > 0)),
    };
  });
  await deleteOrphans(removal, state);
  return counts;
}

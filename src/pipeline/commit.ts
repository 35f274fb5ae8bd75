import { type Archive, type Batch, type Entry, isArchive } from "../destinations/sink.js";
import { NEVER } from "../signals.js";
import { uniqueName } from "../state/cell.js";
import { type Checkpoint, coverage, type Intent, type Item } from "../state/checkpoint.js";
import type { Holding } from "../state/holding.js";
import { clip, type Interval, union } from "../state/intervals.js";
import { batchPrefix } from "../state/partition.js";
import { type Row, rowKey, stampKey, summaryKey } from "../state/row.js";
import type { Load } from "./batcher.js";
import { claimKey, deliver, type Refusals } from "./deliver.js";
import { noteSkipped } from "./enrich.js";
import type { Lister } from "./passes.js";
import { deliveredRow, failedRow, pendingRow } from "./select.js";

/** One partition while this run holds its lease. */
export interface Shift extends Lister {
  holding: Holding;
  /** The `reconcile` that the listed windows count towards. */
  pass?: string;
}

export const writeSignal = ({ run }: Lister): AbortSignal => run.job.killSignal ?? NEVER;

export function archiveOf({ run }: Lister, intent?: Intent): Archive | undefined {
  const archives = run.job.sinks.filter(isArchive);
  return archives.find(({ name }) => name === intent?.archive) ?? archives[0];
}

/** The commit protocol: the intent, then the sinks, then the ledger and the coverage. */
export async function commit(shift: Shift, load: Load): Promise<void> {
  if (load.documents.length === 0) {
    return shift.holding.commit(load.skipped, (checkpoint) => withWindows(shift, checkpoint, load.windows));
  }
  const { intent, batch } = await stash(shift, load);
  await settle(shift, intent, batch, load);
}

/** Records the intent and archives the batch. From here on, any run can finish it without a request. */
export async function stash(shift: Shift, { documents }: Load): Promise<{ intent: Intent; batch: Batch }> {
  const { run, holding } = shift;
  const intent: Intent = {
    key: batchPrefix(holding.partition) + uniqueName(run.state),
    compression: run.job.compression,
    archive: archiveOf(shift)?.name,
    items: documents.map(({ item }) => item),
    done: [],
  };
  await holding.lease.update(({ pending, observedAt }) => ({
    pending: [...pending, intent],
    observedAt: intent.items.reduce((latest, item) => Math.max(latest, item.observedAt), observedAt),
  }));
  const entries = documents.map(({ entry }) => entry);
  return { intent, batch: await archiveBatch(shift, intent, entries) };
}

/** Gives the batch as it stands under the intent's key, which another run may have written first. */
export async function archiveBatch(shift: Shift, intent: Intent, entries: Entry[]): Promise<Batch> {
  const batch = { key: intent.key, compression: intent.compression, entries };
  const archive = archiveOf(shift, intent);
  return archive ? claimKey(archive, batch, writeSignal(shift)) : batch;
}

/** Writes an archived batch to the other sinks, and moves every item of its intent into the ledger. */
export async function settle(shift: Shift, intent: Intent, batch: Batch, rest: Omit<Load, "documents">): Promise<void> {
  const { run, holding } = shift;
  const archive = archiveOf(shift, intent);
  const others = run.job.sinks.filter((sink) => sink !== archive && !intent.done.includes(sink.name));
  const done = [...intent.done];
  const refusals = await deliver(others, batch, writeSignal(shift), (sink) => done.push(sink)).catch(async (error) => {
    const noteDone = ({ pending }: Checkpoint): Partial<Checkpoint> => ({
      pending: pending.map((other) => (other.key === intent.key ? { ...other, done } : other)),
    });
    // Losing this note only repeats the batch in a sink that is at-least-once anyway.
    if (done.length > intent.done.length) await holding.lease.update(noteDone).catch(() => {});
    throw error;
  });

  const { rows, arrived } = outcomes(shift, intent.items, batch, refusals);
  // A run that we took over from may have written an item that failed for us.
  const written = new Set(rows.filter(({ status }) => status !== "pending").map(rowKey));
  await holding.commit([...rows, ...rest.skipped.filter((row) => !written.has(rowKey(row)))], (checkpoint) => ({
    ...withWindows(shift, checkpoint, rest.windows),
    pending: checkpoint.pending.filter(({ key }) => key !== intent.key),
  }));
  noteDelivered(shift, arrived);
}

/** The row of each item, now that the batch has been offered to the sinks. */
export function outcomes(
  shift: Shift,
  items: Item[],
  batch: Batch,
  refusals: Refusals,
): { rows: Row[]; arrived: Item[] } {
  const positions = new Map(
    batch.entries.map((entry, index) => [stampKey(entry, shift.holding.partition.month), index]),
  );
  const arrived: Item[] = [];
  const rows = items.map((item) => {
    const position = positions.get(summaryKey(item.summary));
    if (position === undefined) return pendingRow(item);
    const refusal = refusals.get(position);
    if (!refusal) {
      arrived.push(item);
      return deliveredRow(item);
    }
    const row = failedRow({ ...item, exposed: true }, refusal.reason, shift.run.state.clock.now());
    return noteSkipped(shift, {
      ...row,
      refused: { sinks: refusal.sinks, batch: batch.key, observedAt: item.observedAt },
    });
  });
  return { rows, arrived };
}

export function noteDelivered({ run, project }: Lister, items: Item[]): void {
  run.tally.fresh.delivered += items.filter(({ attempts }) => attempts === 0).length;
  run.tally.add(project, "updated", items.filter(({ revision }) => revision > 1).length);
  run.tally.add(project, "delivered", items.length);
}

function withWindows({ run, pass }: Shift, checkpoint: Checkpoint, windows: Interval[]): Partial<Checkpoint> {
  if (windows.length === 0) return {};
  const reconciled = pass !== undefined && checkpoint.reconciled?.pass === pass ? checkpoint.reconciled.intervals : [];
  return {
    filters: run.filters,
    covered: union([...coverage(checkpoint, run.filters), ...clip(windows, { to: run.horizon })]),
    listed: union([...checkpoint.listed, ...windows]),
    ...(pass !== undefined && { reconciled: { pass, intervals: union([...reconciled, ...windows]) } }),
  };
}

import { type Batch, type Entry, isArchive } from "../destinations/sink.js";
import { spanOf } from "../state/intervals.js";
import { isQueued, type LedgerRow, stampKey, summaryKey, takenRevision } from "../state/row.js";
import { batchKeyOf, Contents } from "./archives.js";
import type { CheckpointChange } from "./ledger.js";
import type { Suppressions } from "./screen.js";
import { type Target, using } from "./sinks.js";
import { noteRefusals, type PartitionWriter, type Refusals } from "./writer.js";

/** Where archived documents are to go, and what the ledger is to learn of them. */
export interface CopyPlan {
  targets: Target[];
  /** The ids of the sinks that must have a document before the ledger may call it delivered. */
  required: string[];
  /** Whether documents that the ledger lacks are put into it. */
  adopts: boolean;
  /** The source is one of the feed's own archives, so the ledger must learn all that it holds, wanted or not. */
  sourceIsSink: boolean;
  suppressions: Suppressions;
  dryRun?: boolean;
  signal: AbortSignal;
}

export interface Copied {
  /** The documents that a sink lacked, and now has. In a dry run, those that would be sent. */
  written: Entry[];
  refusals: Refusals;
  suppressed: number;
  /** Documents that were left out because a sink holds another state of their event in their place. */
  differing: number;
}

/**
 * Copies the `wanted` documents of an archived batch. What the ledger lacks is queued first, with the sinks that lack it,
 * so that after a crash the next run finishes the copy and does not deliver the same revision again.
 */
export async function copyBatch(
  writer: PartitionWriter,
  batch: Batch,
  wanted: Entry[],
  plan: CopyPlan,
): Promise<Copied> {
  const { month } = writer.stored.partition;
  const { pending } = writer.stored.checkpoint;
  const screen = await plan.suppressions.read();
  const rowOf = await writer.rowsOf(batch.entries);
  const isOwnIntent = pending.some(({ key }) => key === batchKeyOf(batch.key));
  const intended = new Set(pending.flatMap(({ items }) => items.map(({ summary }) => summaryKey(summary))));
  const isNew = (entry: Entry): boolean => !isOwnIntent && isNewTo(rowOf(entry), entry);
  // A run has seen the event since, and is about to give its own summary this number.
  const isOnItsWay = (entry: Entry): boolean => {
    const row = rowOf(entry);
    const isQueuedAsOther = row && isQueued(row) && !row.refused && row.fingerprint !== entry.fingerprint;
    return isNew(entry) && Boolean(isQueuedAsOther || intended.has(stampKey(entry, month)));
  };

  const isErased = (entry: Entry): boolean => screen.holds(rowOf(entry)) || !writer.output.screened(entry);
  const kept = wanted.filter((entry) => !isErased(entry));
  const suppressed = wanted.length - kept.length;
  const offered = kept.filter((entry) => plan.sourceIsSink || !plan.adopts || !isOnItsWay(entry));
  const { lacking, contradicted, differing } = await compare(writer, offered, plan);
  const adopted = new Set(
    offered.filter((entry) => plan.adopts && isNew(entry) && (plan.sourceIsSink || !contradicted.has(entry))),
  );
  if (plan.adopts && !plan.sourceIsSink) for (const entries of lacking.values()) removeAll(entries, contradicted);
  const sent = new Set([...lacking.values()].flatMap((entries) => [...entries]));
  const refusals: Refusals = new Map();
  if (plan.dryRun) return { written: [...sent], refusals, suppressed, differing };

  const observedAt = spanOf(batch.entries.map((entry) => entry.observedAt)).to;
  const keepOrder: CheckpointChange = (checkpoint) => ({ observedAt: Math.max(checkpoint.observedAt, observedAt) });
  const everywhere = [...new Set([...plan.required, ...plan.targets.map(({ id }) => id)])];
  if (adopted.size > 0 && plan.targets.some(({ sink }) => isArchive(sink))) {
    await writer.record(
      [...adopted].map((entry) => writer.rowLacking(entry, batch.key, everywhere)),
      keepOrder,
    );
  }

  const refreshed = new Map([...sent].map((entry) => [entry, writer.refresh(entry)]));
  for (const [target, entries] of lacking) {
    const part = { key: batch.key, entries: [...entries] };
    const rejections = await writer.fill(target, {
      ...part,
      entries: part.entries.flatMap((one) => refreshed.get(one) ?? []),
    });
    noteRefusals(refusals, part, target.id, rejections, target.sink.name);
  }

  const rowAfter = (entry: Entry): LedgerRow | [] => {
    const [row, refusal] = [rowOf(entry), refusals.get(entry)];
    const isCurrent = row?.revision === entry.revision && row.fingerprint === entry.fingerprint && !isNew(entry);
    if (!(adopted.has(entry) || (refusal && isNew(entry)) || (isCurrent && (refusal || row.refused)))) return [];
    const before = isCurrent ? writer.sinks.resolve(row.refused?.sinks ?? []) : everywhere;
    const left = before.filter((id) => !plan.targets.some((target) => target.id === id));
    if (isCurrent && !refusal && left.length === before.length && left.length > 0) return [];
    const sinks = [...left, ...(refusal?.sinks ?? [])];
    return writer.rowLacking(refreshed.get(entry) ?? entry, batch.key, sinks, refusal?.reason);
  };
  const isWanted = new Set(kept);
  const unwanted = plan.adopts && plan.sourceIsSink ? batch.entries.filter((entry) => !isWanted.has(entry)) : [];
  const rows = [
    ...offered.flatMap(rowAfter),
    ...unwanted.filter(isNew).map((entry) => writer.rowLacking(entry, batch.key, [])),
  ];
  if (rows.length + sent.size > 0) await writer.record(rows, keepOrder);
  return { written: [...sent].filter((entry) => !refusals.has(entry)), refusals, suppressed, differing };
}

/** Whether a run would give this document's revision number to another document, or send it to every sink again. */
function isNewTo(row: LedgerRow | undefined, { revision }: Entry): boolean {
  return revision > takenRevision(row) || (row?.revision === revision && isQueued(row) && !row.refused);
}

function removeAll(entries: Set<Entry>, removed: Set<Entry>): void {
  for (const entry of removed) entries.delete(entry);
}

/** What each sink is to get. An index gets what it has too, since the settings may have changed. */
async function compare(
  writer: PartitionWriter,
  entries: Entry[],
  { targets, signal }: CopyPlan,
): Promise<{ lacking: Map<Target, Set<Entry>>; contradicted: Set<Entry>; differing: number }> {
  const lacking = new Map<Target, Set<Entry>>();
  const contradicted = new Set<Entry>();
  let differing = 0;
  for (const target of entries.length > 0 ? targets : []) {
    const { sink } = target;
    const ids = entries.map(({ id }) => id);
    const contents = await using(target, async () =>
      isArchive(sink)
        ? writer.output.contentsOf(sink)
        : new Contents(writer.stored.partition.month).add((await sink.lookup?.(ids, signal)) ?? []),
    );
    const fitting = entries.filter((entry) => !contents.contradicts(entry));
    for (const entry of entries) if (contents.contradicts(entry)) contradicted.add(entry);
    differing += entries.filter((entry) => contents.contradicts(entry) && !contents.hasContent(entry)).length;
    lacking.set(target, new Set(fitting.filter((entry) => !isArchive(sink) || !contents.has(entry))));
  }
  return { lacking, contradicted, differing };
}

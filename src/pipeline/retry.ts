import { DamagedObjectError } from "../destinations/entry.js";
import type { Entry } from "../destinations/sink.js";
import type { Segment } from "../state/checkpoint.js";
import { overlaps } from "../state/intervals.js";
import { UNDATED } from "../state/partition.js";
import { type Row, rowKey, stampKey, summaryKey } from "../state/row.js";
import { archiveOf, noteDelivered, outcomes, type Shift, writeSignal } from "./commit.js";
import { deliver, refresh } from "./deliver.js";
import { enrichAll } from "./enrich.js";
import type { Task } from "./plan.js";
import type { Run } from "./run.js";
import { retryOf } from "./select.js";

const floorOf = (run: Run, task: Task): number => (task.month === UNDATED ? -Infinity : run.floor);

export function mayHoldDue(run: Run, task: Task, { queue, to }: Segment): boolean {
  if (!queue || to <= floorOf(run, task)) return false;
  return task.retry !== undefined || (queue.dueAt ?? Infinity) <= run.startedAt;
}

function isDue(run: Run, task: Task, row: Row): boolean {
  if (row.date < floorOf(run, task)) return false;
  return task.retry?.(row) ?? (row.status !== "parked" && (row.retryAt ?? 0) <= run.startedAt);
}

/** The queued rows to try now, each once, a segment's worth at a time. Commits may rewrite segments in between. */
export async function* dueRows({ run, holding }: Shift, task: Task): AsyncGenerator<Row[]> {
  const given = new Set<string>();
  for (const span of holding.checkpoint.segments.filter((segment) => mayHoldDue(run, task, segment))) {
    const rows = await holding.ledger.rows((segment) => segment.queue !== undefined && overlaps(segment, span));
    const due = rows.filter((row) => isDue(run, task, row) && !given.has(rowKey(row)));
    for (const row of due) given.add(rowKey(row));
    yield due;
  }
}

/** Offers documents again to the sinks that refused them, and to no other. */
export async function retryRefused(shift: Shift, rows: Row[]): Promise<void> {
  const groups = new Map<string, Row[]>();
  for (const row of rows) {
    const group = JSON.stringify([row.refused?.batch, row.refused?.sinks]);
    groups.set(group, [...(groups.get(group) ?? []), row]);
  }
  for (const group of groups.values()) await retryGroup(shift, group);
}

async function retryGroup(shift: Shift, rows: Row[]): Promise<void> {
  const { run, holding } = shift;
  const { batch: key = "", sinks = [] } = rows[0]?.refused ?? {};
  const refusedBy = new Map(rows.map((row) => [rowKey(row), row.refused]));
  const items = rows.flatMap((row) => retryOf(row, row.refused?.observedAt ?? 0) ?? []);
  const archived = await archivedEntries(shift, key);
  const fetched = await enrichAll(
    shift,
    items.filter(({ summary }) => !archived.has(summaryKey(summary))),
  );
  const documents = items.flatMap((item) => {
    const entry = archived.get(summaryKey(item.summary));
    return entry ? [{ item, entry: refresh(entry, run.job.normalizer, run.state.clock.now()) }] : [];
  });
  documents.push(...fetched.documents);

  const batch = { key, entries: documents.map(({ entry }) => entry) };
  const refusals = await deliver(
    run.job.sinks.filter(({ name }) => sinks.includes(name)),
    batch,
    writeSignal(shift),
  );
  const { rows: settled, arrived } = outcomes(
    shift,
    documents.map(({ item }) => item),
    batch,
    refusals,
  );
  await holding.commit([
    ...settled,
    ...fetched.skipped.map((row) => ({ ...row, refused: refusedBy.get(rowKey(row)) })),
  ]);
  noteDelivered(shift, arrived);
  if (fetched.stop) throw fetched.stop;
}

async function archivedEntries(shift: Shift, key: string): Promise<Map<string, Entry>> {
  const batch = await archiveOf(shift)
    ?.read(key, writeSignal(shift))
    .catch((error: unknown) => {
      // The service still has what a damaged object held.
      if (!(error instanceof DamagedObjectError)) throw error;
    });
  return new Map(batch?.entries.map((entry) => [stampKey(entry, shift.holding.partition.month), entry]));
}

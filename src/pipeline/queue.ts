import { isDue, itemOfRow } from "../partition/rows.js";
import type { Tally } from "../partition/tally.js";
import type { PartitionWriter } from "../partition/writer.js";
import type { Segment } from "../state/checkpoint.js";
import { overlaps } from "../state/intervals.js";
import { UNDATED } from "../state/partition.js";
import type { PartitionState } from "../state/partition-state.js";
import { type LedgerRow, type Refused, rowKey, stampKey } from "../state/row.js";
import type { Enricher } from "./enrich.js";
import { type FeedOptions, feeding } from "./feed.js";
import type { Retry } from "./task.js";
import type { Times } from "./times.js";

const floorOf = ({ partition }: PartitionState, { floor }: Times): number =>
  partition.month === UNDATED ? -Infinity : floor;

export function dueSegments(stored: PartitionState, { picks }: Retry, times: Times): Segment[] {
  return stored.checkpoint.segments.filter(
    ({ queue, to }) =>
      queue &&
      to > floorOf(stored, times) &&
      (picks || (queue.dueAt !== undefined && isDue(queue.dueAt, times.startedAt))),
  );
}

/** The queued rows to try now, each once, a segment's worth at a time. Commits may rewrite segments in between. */
export async function* dueRows(
  stored: PartitionState,
  retry: Retry,
  { times, tally }: { times: Times; tally: Tally },
): AsyncGenerator<LedgerRow[]> {
  const { picks = (row) => row.status !== "parked" && isDue(row.retryAt ?? 0, times.startedAt), allowance } = retry;
  for (const span of dueSegments(stored, retry, times)) {
    const rows = await stored.ledger.rows((segment) => segment.queue !== undefined && overlaps(segment, span));
    const due = rows
      .filter((row) => row.summary && row.date >= floorOf(stored, times) && picks(row) && !tally.tried.has(rowKey(row)))
      .sort((a, b) => (a.attempts ?? 0) - (b.attempts ?? 0))
      .slice(0, allowance.items);
    allowance.items -= due.length;
    for (const row of due) tally.tried.add(rowKey(row));
    yield due;
  }
}

/** Offers documents again to the sinks that lack them: from an archive, or else fetched again. */
export async function resendRefused(
  writer: PartitionWriter,
  rows: LedgerRow[],
  feed: Omit<FeedOptions, "commit">,
  { enricher, oneBatchAtATime }: { enricher: Enricher; oneBatchAtATime: <T>(work: () => Promise<T>) => Promise<T> },
): Promise<void> {
  const { sinks, stored, project } = writer;
  const groups = new Map<string, { refused: Refused; rows: LedgerRow[] }>();
  for (const row of rows) {
    const { refused } = row;
    if (!refused || sinks.resolve(refused.sinks).some((id) => sinks.named(id)?.failure)) continue;
    const key = JSON.stringify([refused.batch, refused.sinks]);
    const group = groups.get(key) ?? { refused, rows: [] };
    groups.set(key, group);
    group.rows.push(row);
  }
  for (const { refused, rows } of groups.values()) {
    const archived = (await oneBatchAtATime(() => writer.readArchived(refused.batch))) ?? [];
    const entries = new Map(
      archived.map((entry) => [`${stampKey(entry, stored.partition.month)}#${entry.revision}`, entry]),
    );
    await feeding({ ...feed, commit: (batch) => writer.resend(batch, refused) }, async (resending) => {
      for (const row of rows) {
        const item = itemOfRow(row, row.refused?.observedAt ?? 0);
        const entry = entries.get(`${rowKey(row)}#${row.revision}`);
        if (!item) continue;
        await resending.add(async (memory) => {
          const result = entry ? { item, entry } : await enricher.enrich(project, item, memory, feed.stop.signal);
          return "entry" in result ? result : { ...result, refused: row.refused };
        });
      }
    });
  }
}

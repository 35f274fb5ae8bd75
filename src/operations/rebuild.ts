import type { Project } from "../api/source.js";
import type { Batch } from "../destinations/sink.js";
import type { SinkJob } from "../pipeline/job.js";
import { settingsOf } from "../pipeline/open.js";
import type { State } from "../state/cell.js";
import type { Holding } from "../state/holding.js";
import { spanOf } from "../state/intervals.js";
import type { Partition } from "../state/partition.js";
import { dateOf, type Row, rowKey, takenRevision } from "../state/row.js";
import { rootCell } from "../state/settings.js";
import { look, type Offline, withLease } from "./offline.js";

/** Puts an archived batch into the ledger, where that is behind it. Coverage is left to a `backfill`. */
export async function recordArchived(
  offline: Pick<Offline, "job" | "state">,
  partition: Partition,
  batch: Batch,
): Promise<void> {
  const holding = await look(offline, partition);
  if ((await newRows(holding, batch)).length === 0) return;
  const latest = spanOf(batch.entries.map(({ observedAt }) => observedAt)).to;
  await withLease(offline.job, holding, async () => {
    await holding.commit(await newRows(holding, batch), ({ observedAt }) => ({
      observedAt: Math.max(observedAt, latest),
    }));
  });
}

async function newRows({ checkpoint, ledger, partition }: Holding, { key, entries }: Batch): Promise<Row[]> {
  // The run that finishes this intent has other sinks to write first.
  if (checkpoint.pending.some((intent) => intent.key === key)) return [];
  const rows = entries.map((entry): Row => {
    const { id, fingerprint, revision } = entry;
    return { id, date: dateOf(entry, partition.month), fingerprint, revision, status: "delivered" };
  });
  const find = await ledger.lookup(spanOf(rows.map(({ date }) => date)));
  return rows.filter((row) => row.revision > takenRevision(find(rowKey(row))));
}

/** Adds the projects to the state. A state that has no settings yet gets the job's. */
export async function recordRoot(job: SinkJob, state: State, projects: Project[]): Promise<void> {
  const retentionMs = job.retentionMs === Infinity ? undefined : job.retentionMs;
  await rootCell(state).update((root = { settings: settingsOf(job), retentionMs, projects: {}, gone: [] }) => ({
    ...root,
    projects: { ...Object.fromEntries(projects.map(({ id, name }) => [id, name])), ...root.projects },
  }));
}

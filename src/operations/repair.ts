import { batchesIn } from "../partition/archives.js";
import { whenFree } from "../partition/hold.js";
import { unlessDown } from "../partition/sinks.js";
import { PartitionWriter } from "../partition/writer.js";
import type { Job } from "../pipeline/job.js";
import { perform } from "../pipeline/run.js";
import { workThrough } from "../pipeline/schedule.js";
import type { Task } from "../pipeline/task.js";
import type { RunResult } from "../result.js";
import type { Partition } from "../state/partition.js";
import { type LedgerRow, rowKey, stampKey } from "../state/row.js";
import type { Audit, Compared } from "./audit.js";

/** Pays the partition's debts, and copies what a sink lacks from any archive that has it. */
export async function repairFromArchives(audit: Audit, { project, stored, lacking }: Compared): Promise<void> {
  if (lacking.size === 0 && Object.keys(stored.checkpoint.owed).length === 0) return;
  const { partition } = stored;
  const sinks = await audit.sinks.ready(project.id, audit.signal);
  await whenFree(stored, audit.signal, async (stop) => {
    const writer = new PartitionWriter(audit, project, stored, sinks);
    await writer.payDebts(stop.signal);
    for (const source of sinks.archives) {
      const targets = [...lacking].filter(([target]) => target !== source);
      for await (const { key, entries } of targets.length > 0 && !source.failure
        ? batchesIn(source.sink, partition, stop.signal)
        : []) {
        for (const [target, rows] of targets) {
          const found = entries.filter((entry) => {
            const row = rows.get(stampKey(entry, partition.month));
            return row?.revision === entry.revision && row.fingerprint === entry.fingerprint;
          });
          const batch = { key, entries: found.map((entry) => writer.refresh(entry)) };
          // What is refused stays lacking. An index refuses a document that was just deleted, but takes a newer revision.
          for (const { index, reason } of (await unlessDown(target, () => writer.fill(target, batch))) ?? []) {
            audit.state.log.warn({ event: found[index]?.id }, `Not repaired from the archive: ${reason}`);
          }
          if (found.length > 0) await writer.record([]);
        }
      }
    }
  });
}

export interface Wanted {
  partition: Partition;
  rows: LedgerRow[];
}

/** Looks known events up again. Those that changed are delivered; with `repair`, the others too, as a new revision. */
export function redeliver(
  job: Job,
  command: "repair" | "deliver",
  wanted: Wanted[],
  isResolved?: boolean,
): Promise<RunResult> {
  return perform(job, command, async (run, projects) => {
    const tasks = wanted.flatMap(({ partition: { projectId, month }, rows }): Task | [] => {
      const project = projects.find(({ id, isListed }) => id === projectId && isListed);
      const revisions = new Map(rows.map((row) => [rowKey(row), row.revision]));
      const applies = (row: LedgerRow): boolean => command === "repair" && revisions.get(rowKey(row)) === row.revision;
      return project ? { project, month, only: rows, isResolved, forced: { applies } } : [];
    });
    await workThrough(run, tasks);
  });
}

import { UsageError } from "../errors.js";
import type { SinkJob } from "../partition/job.js";
import { prunePartition } from "../partition/removal.js";
import { inChunks, rewriteInIndex } from "../partition/rewrite.js";
import { retentionOf, retentionProblem } from "../partition/settings.js";
import { isUnfinished } from "../state/checkpoint.js";
import { monthRange, UNDATED } from "../state/partition.js";
import type { PartitionState } from "../state/partition-state.js";
import { storedRoot } from "../state/settings.js";
import type { State } from "../state/value.js";
import { iso } from "../time.js";
import { TakeBack, type TakeBackResult } from "./take-back.js";

export interface PruneResult extends TakeBackResult {
  before: string;
  /** Documents: those of the archives, or those of the index if they are more. */
  removed: number;
  /** Expired documents that share an object with newer ones. They go with it, within a month. */
  remaining: number;
}

/** Deletes what is older than the retention. An object stays until all of its documents have expired. */
export async function prune(job: SinkJob): Promise<PruneResult> {
  const takeBack = await TakeBack.open(job);
  const { writing, root, signal } = takeBack;
  const { state } = writing;
  const retentionMs = retentionOf(job, root);
  if (retentionMs === Infinity) {
    throw new UsageError(
      retentionProblem(job, root) ?? "There is no retention, so nothing has expired. Pass --retention, such as 13mo.",
    );
  }
  // Stored first, or the next run would load again what is deleted here.
  await storedRoot(state).update((stored) =>
    stored && stored.retentionMs !== retentionMs ? { ...stored, retentionMs } : undefined,
  );
  await takeBack.writeNotes(retentionMs);

  const floor = state.clock.now() - retentionMs;
  let [fromArchives, fromIndexes, remaining] = [0, 0, 0];
  const expired: PartitionState[] = [];
  await takeBack.eachPartition(
    ({ month }) => monthRange(month).from < floor,
    async (removal) => {
      const { stored } = removal.writer;
      const counts = await prunePartition(removal, floor, state);
      fromArchives += counts.removed;
      remaining += counts.remaining;
      if (stored.partition.month !== UNDATED && monthRange(stored.partition.month).to <= floor) expired.push(stored);
    },
  );
  for (const stored of job.dryRun ? [] : expired) await deleteCheckpoint(state, stored);
  for (const [index, projects] of takeBack.indexes) {
    const isEverything = !job.projects?.length && !job.excludeProjects?.length;
    for (const projectId of isEverything ? [undefined] : projects.map(({ id }) => id)) {
      for await (const entries of inChunks(index.scan({ projectId, to: floor }, signal))) {
        if (!job.dryRun) await rewriteInIndex(index, entries, () => undefined, signal);
        fromIndexes += entries.length;
      }
    }
  }
  const result = await takeBack.finish(`earliest=0 latest=${Math.floor(floor / 1000)}`);
  return { ...result, before: iso(floor), removed: Math.max(fromArchives, fromIndexes), remaining };
}

/** The month leaves the project's record first, since a checkpoint that is named there and missing is damage. */
async function deleteCheckpoint({ store }: State, stored: PartitionState): Promise<void> {
  const { checkpoint, partition } = await stored.read();
  if (checkpoint.lease || checkpoint.segments.length > 0 || isUnfinished(checkpoint)) return;
  await stored.record.read();
  await stored.record.update(({ months, open: { [partition.month]: _, ...open } }) => ({
    months: months.filter((month) => month !== partition.month),
    open,
  }));
  await store.delete(stored.stored.key);
}

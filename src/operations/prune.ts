import { UsageError } from "../errors.js";
import type { SinkJob } from "../partition/job.js";
import { prunePartition } from "../partition/removal.js";
import { rewriteInIndex } from "../partition/rewrite.js";
import { retentionOf, retentionProblem } from "../partition/settings.js";
import { isUnfinished } from "../state/checkpoint.js";
import { monthRange, UNDATED } from "../state/partition.js";
import type { PartitionState } from "../state/partition-state.js";
import { ProjectRecord } from "../state/project.js";
import { storedRoot } from "../state/settings.js";
import type { State } from "../state/value.js";
import { DAY_MS, iso } from "../time.js";
import { TakeBack, type TakeBackResult } from "./take-back.js";

export interface PruneResult extends TakeBackResult {
  before: string;
  /** Documents: those of the archives, or those of the index if they are more. */
  removed: number;
  /** Expired documents that share an object with newer ones. They go with it, within a month. */
  remaining: number;
  /** The state now keeps the retention that was given, for every later command. */
  retention_changed: boolean;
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
  const isNew = retentionMs !== root.retentionMs;
  if (isNew && takeBack.projects.length < Object.keys(root.projects).length && !root.pinned) {
    throw new UsageError(
      "The retention holds for all projects, so it cannot be changed for a selection. Leave out --retention, or the selection.",
    );
  }
  // Stored first, or the next run would load again what is deleted here.
  await storedRoot(state).update((stored) =>
    stored && stored.retentionMs !== retentionMs ? { ...stored, retentionMs } : undefined,
  );
  await takeBack.writeNotes(retentionMs);

  const floor = (await trustedNow(takeBack)) - retentionMs;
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
  for await (const [index, entries] of takeBack.indexed({ to: floor })) {
    if (!job.dryRun) await rewriteInIndex(index, entries, () => undefined, signal);
    fromIndexes += entries.length;
  }
  const result = await takeBack.finish(`earliest=0 latest=${Math.floor(floor / 1000)}`);
  return {
    ...result,
    before: iso(floor),
    removed: Math.max(fromArchives, fromIndexes),
    remaining,
    retention_changed: isNew,
  };
}

/** A clock that is ahead would delete what has not expired. Runs compare theirs with the service's, so we go by the last. */
async function trustedNow({ writing: { state }, root }: TakeBack): Promise<number> {
  let lastRun = 0;
  for (const id of Object.keys(root.projects)) {
    const { latestRun = 0, sync } = await new ProjectRecord(state, id).read();
    lastRun = Math.max(lastRun, latestRun, sync?.syncedAt ?? 0);
  }
  if (lastRun === 0 || state.clock.now() <= lastRun + DAY_MS) return state.clock.now();
  state.log.warn(
    {},
    `The last run was at ${iso(lastRun)}, so expiry is counted from a day after that, in case this clock is ahead. To go further, first run: breachpipe sync`,
  );
  return lastRun + DAY_MS;
}

/** The month leaves the project's record first, since a checkpoint that is named there and missing is damage. */
async function deleteCheckpoint({ store }: State, stored: PartitionState): Promise<void> {
  const { checkpoint, partition } = await stored.read();
  if (checkpoint.lease || checkpoint.segments.length > 0 || isUnfinished(checkpoint)) return;
  await stored.record.read();
  await stored.record.update(({ months, prunedBefore = 0, open: { [partition.month]: _, ...open } }) => ({
    prunedBefore: Math.max(prunedBefore, monthRange(partition.month).to),
    months: months.filter((month) => month !== partition.month),
    open,
  }));
  await store.delete(stored.stored.key);
}

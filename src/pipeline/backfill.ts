import pLimit from "p-limit";
import type { RunResult } from "../result.js";
import { checkpointCell } from "../state/checkpoint.js";
import { clip, reach, subtract } from "../state/intervals.js";
import { monthRange } from "../state/partition.js";
import { findFirstMonth } from "./first-month.js";
import type { Job, Range, Shard } from "./job.js";
import { emptyTime, newestFirst, PARTITIONS_IN_FLIGHT, planEach, type Task, tasksFor } from "./plan.js";
import { Run, type RunProject } from "./run.js";
import { workThrough } from "./schedule.js";

export interface BackfillOptions extends Range {
  shard?: Shard;
}

/** Loads a range, newest first, and skips what is covered. Without one: all history up to now. */
export function backfill(job: Job, { from, to, shard }: BackfillOptions = {}): Promise<RunResult> {
  const run = new Run(job, "backfill");
  return run.perform(async (projects) => {
    const tasksOf = async (project: RunProject): Promise<Task[]> =>
      tasksFor(project, subtract(clip([{ from: run.floor, to: run.now }], { from, to }), emptyTime(project)));
    const searchThenPlan = async (project: RunProject): Promise<Task[]> => {
      if (from === undefined && run.floor === 0) await markEmptyTime(run, project);
      return tasksOf(project);
    };
    // The lookback's months are listed in any case, so they load while the search for the first month goes on.
    const isRecent = ({ month }: Task): boolean => monthRange(month).to > run.horizon;
    const recent = newestFirst((await planEach(run, projects, tasksOf)).filter(isRecent), shard);
    const again = await listedBefore(run, recent);
    const older = planEach(run, projects, searchThenPlan).then((tasks) => tasks.filter((task) => !isRecent(task)));
    if (run.hasSmallBudget) await older;
    await workThrough(
      run,
      recent.filter((task) => !again.includes(task)),
      older.then((tasks) => [...newestFirst(tasks, shard), ...again]),
    );
  });
}

/**
 * The tasks that a run has got through before, stalest first. The lookback is never covered, so if they kept their place
 * at the front, runs that cannot afford it all would never reach the history behind them.
 */
async function listedBefore(run: Run, tasks: Task[]): Promise<Task[]> {
  const reached = await pLimit(PARTITIONS_IN_FLIGHT).map(tasks, async (task) => {
    const { project, month, ranges } = task;
    const { from, to: end } = ranges[0] ?? { from: Infinity, to: Infinity };
    const checkpoint = await checkpointCell(run.state, { projectId: project.id, month }).read();
    const to = reach(checkpoint?.listed ?? [], from);
    // A month that has ended gets no further, and must not stay the stalest.
    return { task, from, to: to >= end ? run.now : to };
  });
  return reached
    .filter(({ from, to }) => to > from)
    .sort((a, b) => a.to - b.to)
    .map(({ task }) => task);
}

/** Each step of the search is stored, so that runs on a small budget finish it between them. */
async function markEmptyTime(run: Run, project: RunProject): Promise<void> {
  const { record } = project;
  if (record.value.empty?.exact) return;
  const mark = (before: number, exact = false): Promise<void> =>
    record.update(({ empty }) =>
      empty?.exact || before < (empty?.before ?? 0) ? undefined : { empty: { before, exact } },
    );
  const range = { from: record.value.empty?.before ?? 0, to: Math.max(0, run.horizon) };
  await mark(await findFirstMonth({ run, project, signal: run.signal }, range, mark), true);
}

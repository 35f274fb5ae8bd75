import type { RunResult } from "../result.js";
import { uniqueName } from "../state/cell.js";
import { checkpointCell } from "../state/checkpoint.js";
import { clip, type Interval } from "../state/intervals.js";
import { monthRange, UNDATED } from "../state/partition.js";
import type { BackfillOptions } from "./backfill.js";
import { findFirstMonth } from "./first-month.js";
import type { Job } from "./job.js";
import { emptyTime, newestFirst, planEach, type Task, tasksFor } from "./plan.js";
import { Run, type RunProject } from "./run.js";
import { workThrough } from "./schedule.js";

export interface ReconcileOptions extends BackfillOptions {
  /** Adds one unfiltered listing per project, for events without a date. */
  undated?: boolean;
  /** A reconcile that was stopped is resumed by the next one with the same label. By default, the range. */
  label?: string;
}

/** Lists a range again, covered or not, and delivers what is new or changed. Without one: all that was ever listed. */
export function reconcile(job: Job, options: ReconcileOptions = {}): Promise<RunResult> {
  const run = new Run(job, "reconcile");
  const { from, to, shard, undated = false } = options;
  const label = JSON.stringify([options.label ?? [from, to], shard, undated, run.filters]);
  return run.perform(async (projects) => {
    const tasks = await planEach(run, projects, async (project) => {
      const ranges = from === undefined ? await everListed(run, project, to) : [{ from, to: to ?? run.now }];
      const dated = tasksFor(project, clip(ranges, { from: run.floor, to: Math.min(run.now, to ?? Infinity) }));
      const extra: Task[] = undated ? [{ project, month: UNDATED, ranges: [monthRange(UNDATED)] }] : [];
      const pass = await passOf(run, project, label);
      return [...dated.filter(({ month }) => !undated || month !== UNDATED), ...extra].map((task) => ({
        ...task,
        pass,
      }));
    });
    await workThrough(run, newestFirst(tasks, shard));
    // A pass that got to the end is over, even with errors: one forbidden project must not keep the rest from being listed.
    if (run.signal.aborted) return;
    for (const { record } of projects) {
      await record.update(({ passes }) => {
        const others = passes.filter((pass) => pass.label !== label);
        return others.length < passes.length ? { passes: others } : undefined;
      });
    }
  });
}

const MAX_OPEN_PASSES = 64;

async function passOf(run: Run, { id: project, record }: RunProject, label: string): Promise<string> {
  const find = (): string | undefined => record.value.passes.find((pass) => pass.label === label)?.id;
  const id = uniqueName(run.state);
  if (find())
    run.state.log.info({ project }, "Resuming a reconcile that was stopped. What it listed is not listed again.");
  await record.update(({ passes }) =>
    find() ? undefined : { passes: [...passes, { label, id }].slice(-MAX_OPEN_PASSES) },
  );
  return find() ?? id;
}

async function everListed(run: Run, project: RunProject, to: number | undefined): Promise<Interval[]> {
  const listed: Interval[] = [];
  for (const month of project.record.value.months.filter((month) => month !== UNDATED)) {
    const checkpoint = await checkpointCell(run.state, { projectId: project.id, month }).read();
    listed.push(...(checkpoint?.listed ?? []));
  }
  // What was empty once may have had a late arrival since.
  for (const empty of clip(emptyTime(project), { from: run.floor, to })) {
    listed.push({ from: await findFirstMonth({ run, project, signal: run.signal }, empty), to: empty.to });
  }
  return listed;
}

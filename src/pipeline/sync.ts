import type { RunResult } from "../result.js";
import { reach, subtract } from "../state/intervals.js";
import { floorSecond } from "../time.js";
import type { Job } from "./job.js";
import { emptyTime, planEach, type Task, tasksFor } from "./plan.js";
import { Run, type RunProject } from "./run.js";
import { type TaskResult, workThrough } from "./schedule.js";

/** Brings the sinks up to date. A project that was never synced starts at `since`, in epoch milliseconds. */
export function sync(job: Job, { since }: { since: number }): Promise<RunResult> {
  const run = new Run(job, "sync");
  return run.perform(async (projects) => {
    const tasks = await planEach(run, projects, (project) => planProject(run, project, since));
    const visitedAt = ({ project }: Task): number => project.record.value.sync?.visitedAt ?? 0;
    tasks.sort((a, b) => visitedAt(a) - visitedAt(b));
    const results = await workThrough(run, tasks);
    const first = tasks.find(({ ranges }) => ranges.length > 0)?.project;
    const advances = projects.map((project) => {
      const own = tasks.filter((task) => task.project === project && task.ranges.length > 0);
      return advance(
        run,
        project,
        own.map((task) => results.get(task)),
        project === first,
      );
    });
    for (const result of await Promise.allSettled(advances)) if (result.status === "rejected") throw result.reason;
  });
}

async function planProject(run: Run, project: RunProject, since: number): Promise<Task[]> {
  // Stored before any work, or a start such as "30 days ago" would slide past what is not yet loaded.
  const start = Math.min(floorSecond(since), run.now);
  await project.record.update(({ sync }) =>
    sync ? undefined : { sync: { start, position: start, filters: run.filters, visitedAt: 0 } },
  );
  // A lookback longer than the last run's reaches back into covered time.
  const from = Math.min(
    positionOf(run, project),
    Math.max(project.record.value.sync?.start ?? start, run.horizon, run.floor),
  );
  return tasksFor(project, subtract([{ from, to: run.now }], emptyTime(project)));
}

function positionOf(run: Run, { record }: RunProject): number {
  const { start = 0, position = 0, filters } = record.value.sync ?? {};
  return Math.max(run.floor, filters === run.filters ? position : start);
}

async function advance(
  run: Run,
  project: RunProject,
  results: (TaskResult | undefined)[],
  wasFirst: boolean,
): Promise<void> {
  if (!results.some(Boolean)) return;
  const complete = results.every((result) => result?.complete);
  // A project that only got the end of the budget keeps its place in the line.
  const hadTurn = complete || wasFirst || run.tally.of(project).error !== undefined;
  const covered = [...emptyTime(project), ...results.flatMap((result) => result?.covered ?? [])];
  await project.record.update(
    ({ sync }) =>
      sync && {
        sync: {
          start: sync.start,
          position: reach(covered, positionOf(run, project)),
          filters: run.filters,
          syncedAt: complete ? Math.max(run.startedAt, sync.syncedAt ?? 0) : sync.syncedAt,
          visitedAt: hadTurn ? run.startedAt : sync.visitedAt,
        },
      },
  );
}

import { erase } from "../../../src/operations/erase.js";
import { dropFailures, listFailures, retryFailures } from "../../../src/operations/failures.js";
import { prune } from "../../../src/operations/prune.js";
import { replay } from "../../../src/operations/replay.js";
import { verify } from "../../../src/operations/verify.js";
import { backfill } from "../../../src/pipeline/backfill.js";
import { reconcile } from "../../../src/pipeline/reconcile.js";
import { sync } from "../../../src/pipeline/sync.js";
import { DAY_MS } from "../../../src/time.js";
import type { History, Run } from "./history.js";
import { collect, some } from "./lists.js";
import { PEOPLE } from "./scenario.js";
import { guid } from "./service.js";
import { START } from "./world.js";

export const SINCE = START - 30 * DAY_MS;

/** The steps that start a process. Each gives its command's result. */
export const COMMANDS: Record<string, (job, run: Run, history: History) => Promise<unknown>> = {
  // Like `--since 30d`, it is as wrong as the clock that the run goes by.
  sync: (job, _run, { world }) => sync(job, { since: (now) => SINCE + now - world.time.now }),
  backfill: (job, { step }) => backfill(job, { refetch: step.refetch }),
  shard: (job, { step }) => backfill(job, { shard: { index: step.shard, count: 2 } }),
  reconcile: (job, { step }) => reconcile(job, { from: step.from, label: step.label, undated: true }),
  retry: (job) => retryFailures(job),
  verify: (job) => verify(job),
  repair: (job) => verify(job, { repair: true }),

  // As on the command line, a replay has filters of its own, and no API.
  replay: ({ source: _api, acceptChanges: _accepted, ...job }, { step, process }, { world }) =>
    replay({ ...job, filters: step.filters }, world.sink(process, step.source), step.range),

  async drop(job, { step }, history) {
    const ids = some(
      (await collect(listFailures(job))).map(({ id }) => id),
      step,
    );
    for (const id of ids) history.dropped.add(id);
    if (ids.length > 0) await dropFailures(job, ids);
    return { status: "complete" };
  },

  erase(job, run, { world, lives }) {
    const { kind, which, value } = run.step;
    const choices = { person: PEOPLE, event: [...lives.keys()], project: world.service.projects }[kind];
    run.value = value ?? choices[which % choices.length] ?? guid(999);
    return erase(job, kind, [run.value.toUpperCase()]);
  },
  prune: (job, { step }) => prune({ ...job, retentionMs: step.retentionMs }),

  /** A `sync` of one project. */
  select: (job, { step }, { world }) =>
    sync({ ...job, projects: [world.service.projects[step.project]], pinProjects: step.pin }, { since: SINCE }),
};

/** The commands that list the projects and deliver from the API. */
export const LOADS = ["sync", "backfill", "shard", "reconcile", "retry"];

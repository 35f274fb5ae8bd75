import pLimit from "p-limit";
import { BreachpipeError } from "../errors.js";
import { isGuid } from "../findings/summary.js";
import { leaseTtlOf, type Project, stateOf } from "../partition/job.js";
import { type Kept, learnFromNotes, tryToUpdateNote } from "../partition/notes.js";
import { chooseProjects, describeProject, formerProjects, projectsOf } from "../partition/projects.js";
import { Suppressions } from "../partition/screen.js";
import {
  compareSettings,
  namesById,
  refuseChanges,
  retentionFloor,
  retentionOf,
  retentionProblem,
  rootFor,
  settingsOf,
} from "../partition/settings.js";
import { Sinks, unlessDown } from "../partition/sinks.js";
import { Tally } from "../partition/tally.js";
import type { WriterContext } from "../partition/writer.js";
import { outcomeOf, type RunResult, reportQuota } from "../result.js";
import { type RunCommand, storedLastRun } from "../state/last-run.js";
import { type Root, storedRoot } from "../state/settings.js";
import type { State, StateValue } from "../state/value.js";
import { iso } from "../time.js";
import { Enricher, tooManyFailures } from "./enrich.js";
import { RunErrors } from "./errors.js";
import type { Fetches } from "./feed.js";
import { type Job, type Tuning, tuningOf } from "./job.js";
import { EventLister } from "./list.js";
import { MemoryBudget } from "./memory.js";
import { ProjectWork } from "./project.js";
import { syncCostUntilReset } from "./quota.js";
import { CLOCK_TOLERANCE_MS, type Times, timesOf } from "./times.js";

/** The parts that one run's tasks share. Each part knows only what it uses. */
export interface Run extends WriterContext {
  job: Job;
  command: RunCommand;
  tuning: Tuning;
  times: Times;
  sinks: Sinks;
  errors: RunErrors;
  lister: EventLister;
  enricher: Enricher;
  memory: MemoryBudget;
  fetches: Fetches;
  /** The filters and the retention, in words. Progress that was made under others does not count. */
  scope: string;
  kept: Kept;
}

type Opening = Pick<Run, "job" | "state" | "tally" | "sinks" | "errors" | "suppressions"> & {
  root: StateValue<Root>;
  listedIds: Set<string>;
};

/** Checks everything, hands the projects to `work`, and gives the result however that ends. */
export async function perform(
  job: Job,
  command: RunCommand,
  work: (run: Run, projects: ProjectWork[]) => Promise<void>,
): Promise<RunResult> {
  const state = stateOf(job);
  const root = storedRoot(state);
  const tally = new Tally(state.log, job.onProgress);
  const sinks = new Sinks(job, root);
  const errors = new RunErrors(tally, sinks, state.log, job.signal);
  const opening = {
    job,
    state,
    root,
    tally,
    sinks,
    errors,
    suppressions: new Suppressions(state),
    listedIds: new Set<string>(),
  };
  const startedAt = state.clock.now();
  const usageBefore = { ...job.source.usage() };
  let isOurState = false;
  try {
    await sinks.check(errors.signal);
    await root.read();
    sinks.requireUsable();
    await compareSettings(job, state, root);
    isOurState = root.value !== undefined;
    await opening.suppressions.read();
    // An archive's note knows what a lost or restored state does not.
    const noted = await learnFromNotes(sinks.unrouted.archives, opening.suppressions, errors.signal);
    sinks.requireUsable();
    // Changing a few findings by hand needs no list of projects, which would cost one request more.
    const chosen = command === "deliver" ? projectsOf(root.value?.projects) : await listProjects(opening, noted);
    isOurState = true;
    const run = startRun(opening, command, startedAt);
    await work(run, await prepare(run, chosen, root.value));
  } catch (error) {
    errors.fail(error);
  }

  const failures = tooManyFailures(tally, tuningOf(job).maxFailed);
  if (failures) errors.report(failures);
  const usage = job.source.usage();
  const requests = usage.requests - usageBefore.requests;
  const estimate = requests + tally.planned.details;
  const result: RunResult = {
    ...errors.close(),
    ...tally.counts,
    requests,
    throttled: usage.throttled - usageBefore.throttled,
    quota: reportQuota(usage.quota),
    duration_ms: state.clock.now() - startedAt,
    projects: [...tally.projects.values()],
    warnings: [...tally.warnings],
  };
  if (job.dryRun) {
    const limits = Number.isFinite(usage.available) && {
      available_requests: usage.available,
      fits: estimate <= usage.available,
    };
    result.dry_run = { would_deliver: tally.planned.documents, estimated_requests: estimate, ...limits };
  }
  // The library's client outlives the run, and may serve a sync next.
  if (job.syncEveryMs) job.source.keepBack(() => 0, "");
  if (isOurState) await recordRun(job, state, command, result);
  return result;
}

/** Asks the service for the projects, chooses among them, and stores them with the job's settings. */
async function listProjects(opening: Opening, noted: Kept): Promise<Project[]> {
  const { job, root, tally, errors, sinks, suppressions, listedIds } = opening;
  const before = root.value;
  const added = sinks.unrouted.archives.filter(({ id }) => !before?.settings.sinks.includes(id));
  const kept = before ?? noted;
  const listed = await job.source.projects(errors.signal);
  if (listed.length === 0) {
    throw new BreachpipeError(
      "project",
      "The service lists no project, so no finding can arrive. Check that the token still has access to your projects.",
    );
  }
  for (const { id } of listed) listedIds.add(id);
  const isListed = (id: string): boolean => listedIds.has(id);
  const former = formerProjects(job, root.value, listed, suppressions.screen);
  const selection = chooseProjects(job, kept, listed, former);
  const wasChosen = ({ id }: Project): boolean => isListed(id) || root.value?.projects[id] !== undefined;
  const chosen = selection.chosen.filter(
    (project) => isGuid(project.id) && wasChosen(project) && !suppressions.screen.find("project", project.id),
  );
  if (selection.chosen.some(({ id }) => !isGuid(id))) {
    errors.report(
      new BreachpipeError("project", "The service lists a project whose id is not a GUID. Tell the vendor."),
    );
  } else if (!selection.chosen.some(({ id }) => isListed(id))) {
    errors.report(
      new BreachpipeError(
        "project",
        "The service lists none of the selected projects. Check the selection, and the token's access.",
      ),
    );
  }
  for (const project of selection.excluded.filter(({ id }) => !isListed(id))) {
    tally.warn(`The service no longer lists the excluded project ${describeProject(project)}.`, {
      project: project.id,
    });
  }
  for (const id of Object.keys(job.routes ?? {}).filter((id) => !isListed(id))) {
    tally.warn(`--route names the project ${id}, which the service does not list. Check the id.`);
  }
  await root.update((stored) => {
    refuseChanges(job, stored, chosen);
    const next = rootFor(job, stored, chosen, stored ?? noted);
    next.gone = Object.keys(next.projects).filter((id) => !isListed(id));
    next.excluded = { ...next.excluded, ...namesById(selection.excluded) };
    for (const { id } of chosen) delete next.excluded[id];
    return JSON.stringify(next) === JSON.stringify(stored) && !root.hasOldFormat ? undefined : next;
  });
  const after = root.value ?? kept;
  const hasChanged = after.retentionMs !== kept.retentionMs || String(after.pinned) !== String(kept.pinned);
  for (const target of job.dryRun ? [] : hasChanged ? sinks.unrouted.archives : added) {
    await unlessDown(target, () => tryToUpdateNote(opening, target.sink, after, errors.signal));
  }
  return chosen;
}

function startRun({ root, listedIds, ...shared }: Opening, command: RunCommand, startedAt: number): Run {
  const { job, state, tally } = shared;
  const { source, syncEveryMs } = job;
  const tuning = tuningOf(job);
  const { clockOffsetMs = 0 } = source.usage();
  const clocks = timesOf(state.clock, startedAt, clockOffsetMs, tuning.lookbackMs);
  const times = { ...clocks, floor: Math.max(retentionFloor(job, root.value, clocks.startedAt), job.notBefore ?? 0) };
  if (Math.abs(clockOffsetMs) > CLOCK_TOLERANCE_MS) {
    tally.warn(
      `This machine's clock says ${iso(startedAt)}, and the service's says ${iso(startedAt + clockOffsetMs)}. Only ` +
        "the time before both counts as loaded. Set this machine's clock, or tell the vendor.",
    );
  }
  const problem = retentionProblem(job, root.value);
  if (problem) tally.warn(problem);
  if (syncEveryMs && command !== "sync" && command !== "deliver") {
    const { projects = {}, gone = [], excluded = {} } = root.value ?? {};
    const synced = Object.keys(projects).filter((id) => !gone.includes(id) && !(id in excluded)).length;
    source.keepBack(
      (quota) => syncCostUntilReset(synced, syncEveryMs, quota, state.clock.now()),
      "sync needs them until the reset",
    );
  }
  return {
    ...shared,
    command,
    tuning,
    times,
    now: times.now,
    oneBatchAtATime: pLimit(1),
    lister: new EventLister(source, tuning, tally, listedIds),
    enricher: new Enricher(job, tuning.maxFailed, tally, times.now),
    memory: new MemoryBudget(),
    // Twice the slots, so that items waiting to retry do not leave the slots idle.
    fetches: { count: 0, most: 2 * source.concurrency },
    kept: root.value ?? {},
    scope: `${settingsOf(job).filters}, retention ${retentionOf(job, root.value)}`,
  };
}

const READS_IN_FLIGHT = 8;

/** Reads what the state knows of each project, and undoes what a wrong clock left there. */
async function prepare(run: Run, chosen: Project[], root: Root | undefined): Promise<ProjectWork[]> {
  const { job, state, times, tally, errors } = run;
  const claim = { ttlMs: leaseTtlOf(job), urgent: run.command === "sync" || run.command === "deliver" };
  const { filters } = settingsOf(job);
  const projects = chosen.map(
    (project) => new ProjectWork(project, !root?.gone.includes(project.id), state, claim, times, filters),
  );
  for (const project of projects.filter(({ isListed }) => isListed)) tally.of(project);
  await forEachProject(errors, projects, READS_IN_FLIGHT, async (project) => {
    const about = describeProject(project);
    project.unfinishedMonths = Object.keys((await project.record.read()).open);
    if (run.command === "deliver") return;
    if (!project.isListed) {
      const remedy = "Restore the token's access to it, or pass --exclude-project, or run: breachpipe erase project";
      tally.warn(`The service no longer lists the project ${about}, so its findings do not arrive. ${remedy}`, {
        project: project.id,
      });
    } else if (await project.distrustFuture()) {
      const remedy = "sync lists its time again; for older history, run: breachpipe backfill";
      tally.warn(
        `A run whose clock was ahead has worked on the project ${about}, so its coverage was dropped. ${remedy}`,
        { project: project.id },
      );
    }
  });
  errors.signal.throwIfAborted();
  return projects;
}

/** An error costs what `RunErrors` decides. Once the run stops, the other projects are passed over. */
export async function forEachProject(
  errors: RunErrors,
  projects: ProjectWork[],
  inFlight: number,
  work: (project: ProjectWork) => Promise<void>,
): Promise<void> {
  await pLimit(inFlight).map(projects, async (project) => {
    try {
      errors.signal.throwIfAborted();
      await work(project);
    } catch (error) {
      errors.fail(error, project);
    }
  });
}

/** Stores where each project stands, also after the run has stopped. */
export async function saveProgress(
  projects: ProjectWork[],
  save: (project: ProjectWork) => Promise<void>,
): Promise<void> {
  const limit = pLimit(READS_IN_FLIGHT);
  const results = await Promise.allSettled(projects.map((project) => limit(save, project)));
  for (const result of results) if (result.status === "rejected") throw result.reason;
}

async function recordRun(job: Job, state: State, command: RunCommand, result: RunResult): Promise<void> {
  const { status, reason, message, delivered, failed, requests } = result;
  const endedAt = state.clock.now();
  const errors = Object.fromEntries(result.projects.flatMap(({ id, error }) => (error ? [[id, error]] : [])));
  const { quota } = job.source.usage();
  const run = {
    startedAt: endedAt - result.duration_ms,
    endedAt,
    status,
    reason,
    message,
    delivered,
    failed,
    requests,
  };
  await storedLastRun(state, command)
    .update((before) => ({ ...run, errors, quota, succeededAt: status === "complete" ? endedAt : before?.succeededAt }))
    .catch((error: unknown) => state.log.warn({}, `This run is not in the status: ${outcomeOf(error).message}`));
}

import type { Project } from "../api/source.js";
import { ApiError, BreachpipeError, StopError, UsageError } from "../errors.js";
import { isGuid } from "../findings/summary.js";
import { outcomeOf, type RunResult, reportQuota } from "../result.js";
import { childOf } from "../signals.js";
import type { State } from "../state/cell.js";
import { lastRunCell, type RunCommand } from "../state/last-run.js";
import { ProjectRecord } from "../state/project.js";
import { rootCell } from "../state/settings.js";
import { ceilSecond, floorSecond } from "../time.js";
import { DEFAULT_TUNING, type Job, type Tuning } from "./job.js";
import { checkDestinations, compareSettings, remember, retentionFloor, settingsOf, stateOf } from "./open.js";
import { chooseProjects } from "./projects.js";
import { Tally } from "./tally.js";

// Below this, listing several partitions at once could use up the requests before a detail is fetched.
const SMALL_BUDGET = 1000;

/** A project as one run works on it. */
export interface RunProject extends Project {
  record: ProjectRecord;
  /** The service no longer lists it, but it may have unfinished business. */
  gone?: boolean;
  /** The service refuses it, so its other partitions are not tried. */
  refused?: boolean;
  warnedOfUndated?: boolean;
}

/** One run of a command that calls the API: what its partitions share, and how it ends. */
export class Run {
  readonly state: State;
  readonly tuning: Tuning;
  readonly tally: Tally;
  readonly filters: string;
  readonly startedAt: number;
  /** The end of what the run lists. */
  readonly now: number;
  /** Nothing from here on is marked covered, since events may still arrive late. */
  readonly horizon: number;
  /** Nothing before here is touched. */
  floor = 0;
  /** The rows in a full page, once the service has shown how many that is. */
  pageRows: number | undefined;
  readonly #stop: AbortController;
  readonly #errors: unknown[] = [];
  readonly #usageBefore: { requests: number; throttled: number };
  #opened = false;

  constructor(
    readonly job: Job,
    readonly command: RunCommand,
  ) {
    this.state = stateOf(job);
    this.tuning = tuningOf(job);
    this.tally = new Tally(job.onProgress);
    this.filters = settingsOf(job).filters;
    this.startedAt = this.state.clock.now();
    this.now = ceilSecond(this.startedAt);
    this.horizon = floorSecond(this.startedAt - this.tuning.lookbackMs);
    this.#stop = childOf(job.signal);
    this.#usageBefore = { ...job.source.usage() };
  }

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  get hasSmallBudget(): boolean {
    return this.job.source.usage().available < SMALL_BUDGET;
  }

  /** Notes an error that leaves the other partitions to go on. */
  report(error: unknown): void {
    this.#errors.push(error);
  }

  /** An error of the API or of a listing costs its project; any other ends the run. */
  fail(error: unknown, project?: RunProject): void {
    if (!(error instanceof ApiError && project)) {
      this.report(error);
      this.#stop.abort(error);
      return;
    }
    if (project.refused) return;
    project.refused = error.status === 403 || error.status === 404;
    const message = `Project ${project.id}: ${error.message}`;
    this.state.log.error({ project: project.id, instance: error.instance }, message);
    this.tally.of(project).error ??= error.message;
    this.report(new BreachpipeError("project", message));
  }

  /** Checks everything, hands the projects to `work`, and gives the result however that ends. */
  async perform(work: (projects: RunProject[]) => Promise<void>): Promise<RunResult> {
    try {
      await work(await this.#open());
    } catch (error) {
      this.fail(error);
    }
    this.#stop.abort();
    const result = this.#result();
    if (this.#opened) await this.#record(result);
    return result;
  }

  async #open(): Promise<RunProject[]> {
    const { job, state } = this;
    const root = rootCell(state);
    await checkDestinations(job, this.signal);
    await compareSettings(job, root);
    this.#opened = root.value !== undefined;
    const listed = await job.source.projects(this.signal);
    const chosen = chooseProjects(listed, job);
    const valid = chosen.filter(({ id }) => isGuid(id));
    await remember(job, root, valid, listed);
    this.#opened = true;
    this.floor = retentionFloor(job, root.value, this.startedAt);
    if (valid.length < chosen.length) {
      this.report(
        new BreachpipeError("project", "The service lists a project whose id is not a GUID. Tell the vendor."),
      );
    }
    for (const project of valid) this.tally.of(project);
    const goneIds = job.projects?.length ? [] : (root.value?.gone ?? []);
    const gone = goneIds.map((id) => ({ id, name: root.value?.projects[id] ?? "", gone: true }));
    return [...valid, ...gone].map((project) => ({ ...project, record: new ProjectRecord(state, project.id) }));
  }

  #result(): RunResult {
    const { tally } = this;
    const errors = [...this.#errors, tally.tooManyFailures(this.tuning.maxFailed)].filter((error) => error);
    const [worst] = errors.sort((a, b) => gravity(b) - gravity(a));
    const usage = this.job.source.usage();
    const requests = usage.requests - this.#usageBefore.requests;
    const estimate = requests + tally.planned.details;
    const isLimited = Number.isFinite(usage.available);
    return {
      ...(worst ? outcomeOf(worst) : { status: "complete" }),
      ...tally.counts,
      requests,
      throttled: usage.throttled - this.#usageBefore.throttled,
      quota: reportQuota(usage.quota),
      duration_ms: this.state.clock.now() - this.startedAt,
      projects: [...tally.projects.values()],
      ...(this.job.dryRun && {
        dry_run: {
          would_deliver: tally.planned.documents,
          estimated_requests: estimate,
          ...(isLimited && { available_requests: usage.available, fits: estimate <= usage.available }),
        },
      }),
    };
  }

  async #record({ status, reason, message, delivered, failed, requests, projects }: RunResult): Promise<void> {
    const endedAt = this.state.clock.now();
    const errors = Object.fromEntries(projects.flatMap(({ id, error }) => (error ? [[id, error]] : [])));
    const { quota } = this.job.source.usage();
    const run = {
      startedAt: this.startedAt,
      endedAt,
      status,
      reason,
      message,
      delivered,
      failed,
      requests,
      errors,
      quota,
    };
    await lastRunCell(this.state, this.command)
      .update((before) => ({ ...run, succeededAt: status === "complete" ? endedAt : before?.succeededAt }))
      .catch((error: unknown) => this.state.log.warn({}, `This run is not in the status: ${outcomeOf(error).message}`));
  }
}

export function tuningOf(job: Partial<Tuning>): Tuning {
  const tuning = { ...DEFAULT_TUNING };
  for (const key of Object.keys(tuning) as (keyof Tuning)[]) tuning[key] = job[key] ?? tuning[key];
  return tuning;
}

/** Of several errors, the gravest names the run's outcome. */
function gravity(error: unknown): number {
  if (error instanceof UsageError) return 4;
  if (error instanceof StopError) return error.reason === "busy" ? 0 : 1;
  return error instanceof BreachpipeError && ["project", "items"].includes(error.reason) ? 2 : 3;
}

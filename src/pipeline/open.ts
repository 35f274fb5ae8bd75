import { createHmac } from "node:crypto";
import type { Project } from "../api/source.js";
import { type Archive, isArchive, type Sink } from "../destinations/sink.js";
import { UsageError } from "../errors.js";
import { EVENT_TYPE_NAMES } from "../findings/event-types.js";
import type { NormalizerOptions } from "../findings/normalizer.js";
import { systemRuntime } from "../runtime.js";
import { NEVER } from "../signals.js";
import { type Cell, type State, uniqueName } from "../state/cell.js";
import { partitionOfBatch } from "../state/partition.js";
import { readOnly } from "../state/read-only.js";
import { changesBetween, type Root, rootCell, type Settings } from "../state/settings.js";
import type { Filters, Job, SinkJob, StateJob } from "./job.js";

type AnyJob = SinkJob & Partial<Job>;

export function stateOf(job: StateJob & { dryRun?: boolean }): State {
  const runtime = job.runtime ?? systemRuntime;
  return { ...runtime, store: job.dryRun ? readOnly(job.state) : job.state, writer: uniqueName(runtime) };
}

/** How the state names a sink. The one that it lies beside has no address, so that the two can be moved together. */
export function sinkIdentity(job: SinkJob, sink: Sink | Archive): string {
  return sink.name === job.stateBeside ? "the one beside the state" : sink.name;
}

export function settingsOf(job: AnyJob): Settings {
  return {
    host: job.source?.host,
    sinks: job.sinks.map((sink) => sinkIdentity(job, sink)).sort(),
    filters: describeFilters(job.filters ?? {}),
    secrets: describeSecrets(job.normalizer.options),
  };
}

function describeFilters({ types = [], excludeTypes = [], minRisk }: Filters): string {
  const words = [
    ...EVENT_TYPE_NAMES.filter((type) => types.includes(type)).map((type) => `--type ${type}`),
    ...EVENT_TYPE_NAMES.filter((type) => excludeTypes.includes(type)).map((type) => `--exclude-type ${type}`),
    ...(minRisk ? [`--min-risk ${minRisk}`] : []),
  ];
  return words.join(" ") || "none";
}

function describeSecrets({ secrets, hashKey = "", dropFields }: NormalizerOptions): string {
  // Enough to notice another key, and too little to confirm a guess.
  const keyCheck = createHmac("sha256", hashKey).update("key check").digest("hex").slice(0, 4);
  const dropped = [...new Set(dropFields)].sort().map((path) => `--drop-field ${path}`);
  return [secrets === "hash" ? `hash with key ${keyCheck}` : secrets, ...dropped].join(" ");
}

function refuseChanges(job: AnyJob, root: Root | undefined): void {
  const changes = root ? changesBetween(root.settings, settingsOf(job)) : [];
  if (changes.length === 0 || job.acceptChanges) return;
  throw new UsageError(
    `Since the state at ${job.state.name} was last used, ${changes.join("; ")}. Going on would miss history or mix ` +
      "it. Restore the old settings, or pass --accept-changes. A new sink gets the history from: breachpipe replay",
  );
}

/** Throws if this job would miss, mix or double the history that the state and the archives hold. Writes nothing. */
export async function compareSettings(job: AnyJob, cell: Cell<Root> = rootCell(stateOf(job))): Promise<void> {
  if (!(await cell.read())) await refuseLostState(job, cell);
  refuseChanges(job, cell.value);
}

async function refuseLostState(job: AnyJob, cell: Cell<Root>): Promise<void> {
  for (const archive of job.sinks.filter(isArchive)) {
    for await (const key of archive.keys("", job.signal ?? NEVER)) {
      if (!partitionOfBatch(key)) continue;
      // Another first run may have started just now.
      if (await cell.read()) return;
      throw new UsageError(
        `${archive.name} holds documents, but there is no state at ${job.state.name}, so they would all be doubled. ` +
          `Pass the right --state, or rebuild it with: breachpipe replay --source ${archive.name} ` +
          `--sink ${archive.name} --state ${job.state.name}`,
      );
    }
  }
}

/** Finds a misconfigured state or sink before a request is spent. */
export async function checkDestinations(job: SinkJob, signal: AbortSignal): Promise<void> {
  if (job.dryRun) return;
  const results = await Promise.allSettled([job.state.check(), ...job.sinks.map((sink) => sink.check(signal))]);
  for (const result of results) if (result.status === "rejected") throw result.reason;
}

/** Stores the job's settings, the projects that it works on, and which known ones are no longer `listed`. */
export async function remember(job: AnyJob, cell: Cell<Root>, chosen: Project[], listed: Project[]): Promise<void> {
  await cell.update((stored) => {
    refuseChanges(job, stored);
    const retentionMs = job.retentionMs ?? stored?.retentionMs;
    const projects = { ...stored?.projects, ...Object.fromEntries(chosen.map(({ id, name }) => [id, name])) };
    const root: Root = {
      settings: settingsOf(job),
      retentionMs: retentionMs === Infinity ? undefined : retentionMs,
      projects,
      gone: Object.keys(projects).filter((id) => !listed.some((project) => project.id === id)),
    };
    return JSON.stringify(root) === JSON.stringify(stored) ? undefined : root;
  });
}

/** The oldest date that any command may touch. */
export function retentionFloor(job: StateJob, root: Root | undefined, now: number): number {
  return Math.max(0, now - (job.retentionMs ?? root?.retentionMs ?? Infinity));
}

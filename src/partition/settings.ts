import { isArchive } from "../destinations/sink.js";
import { UsageError } from "../errors.js";
import { EVENT_TYPE_NAMES } from "../findings/event-types.js";
import { NEVER } from "../signals.js";
import { changesBetween, type Root, type Settings } from "../state/settings.js";
import type { State, StateValue } from "../state/value.js";
import { findUnrecorded, partitionsIn } from "./archives.js";
import { type Filters, type Project, type SinkJob, type StateJob, sinkId } from "./job.js";
import type { Kept } from "./notes.js";
import { MIN_RETENTION_MS } from "./options.js";
import { describeProject, projectsOf } from "./projects.js";
import { isRoutedSink } from "./sinks.js";

/** A job, with the API's host if it calls the API. */
export type ConfiguredJob = SinkJob & { source?: { host: string } };

export function settingsOf(job: ConfiguredJob): Settings {
  return {
    host: job.source?.host,
    sinks: job.sinks.map((sink) => sinkId(job, sink)).sort(),
    filters: describeFilters(job.filters ?? {}),
    secrets: job.normalizer.settings,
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

function routesOf(job: SinkJob, projects: Project[]): Record<string, string> {
  if (!job.sinks.some(isRoutedSink)) return {};
  return Object.fromEntries(projects.map(({ id }) => [id, job.routes?.[id] ?? id]));
}

/** Throws if the job differs from the state in its settings, or in the route of one of these projects. */
export function refuseChanges(job: ConfiguredJob, root: Root | undefined, projects: Project[] = []): void {
  if (!root || job.acceptChanges) return;
  const routes = routesOf(job, projects);
  const moved = projects.flatMap((project) => {
    const [before, after] = [root.routes[project.id], routes[project.id]];
    return before && after && before !== after
      ? `the route of ${describeProject(project)} changed from [${before}] to [${after}]`
      : [];
  });
  const changes = [...changesBetween(root.settings, settingsOf(job)), ...moved.slice(0, 3)];
  if (changes.length === 0) return;
  throw new UsageError(
    `Since the state at ${job.state.name} was last used, ${changes.join("; ")}. Going on would miss history or mix ` +
      "it. Restore the old settings, or pass --accept-changes. A new sink gets the history from: breachpipe replay",
  );
}

/** Throws if this job would miss, mix or double the history that the state and the archives hold. Writes nothing. */
export async function compareSettings(job: ConfiguredJob, state: State, root: StateValue<Root>): Promise<void> {
  refuseChanges(
    job,
    root.value,
    projectsOf(root.value?.projects).filter(({ id }) => job.routes?.[id]),
  );
  const signal = job.signal ?? NEVER;
  // A routed archive is looked at when its project first needs it.
  for (const archive of job.sinks) {
    if (isRoutedSink(archive) || !isArchive(archive) || root.value?.settings.sinks.includes(sinkId(job, archive)))
      continue;
    const partitions = await partitionsIn(archive, "", signal);
    if (root.value) {
      if (await findUnrecorded(state, archive, partitions, signal)) throw foreignDocuments(job, archive.name);
      // It is read again, since another first run may have started just now.
    } else if (partitions.length > 0 && !(await root.read())) {
      throw new UsageError(
        `${archive.name} holds documents, but there is no state at ${job.state.name}, so they would all be doubled. ` +
          `Pass the right --state, or rebuild it with: breachpipe replay --source ${archive.name} ` +
          `--sink ${archive.name} --state ${job.state.name}`,
      );
    }
  }
}

export function foreignDocuments(job: SinkJob, archive: string, source = archive): UsageError {
  const sinks = job.sinks.map(({ name }) => `--sink ${name}`).join(" ");
  const routes = Object.keys(job.routes ?? {}).length > 0 ? ", and your --route options" : "";
  return new UsageError(
    `${archive} holds documents that the state at ${job.state.name} does not know, so they would be doubled. ` +
      `Adopt them first, with: breachpipe replay --source ${source} ${sinks} --state ${job.state.name}${routes}`,
  );
}

export const namesById = (projects: Project[]): Record<string, string> =>
  Object.fromEntries(projects.map(({ id, name }) => [id, name]));

/** The root with the job's settings in it, and with these projects. */
export function rootFor(
  job: ConfiguredJob,
  stored: Root | undefined,
  chosen: Project[],
  kept: Kept | undefined = stored,
): Root {
  const settings = settingsOf(job);
  const retentionMs = job.retentionMs ?? kept?.retentionMs;
  const pins = job.pinProjects && (job.acceptChanges || !kept?.pinned);
  return {
    settings,
    retentionMs: retentionMs === Infinity ? undefined : retentionMs,
    projects: { ...stored?.projects, ...namesById(chosen) },
    gone: stored?.gone ?? [],
    excluded: stored?.excluded ?? {},
    pinned: pins ? chosen.map(({ id }) => id) : kept?.pinned,
    routes: { ...stored?.routes, ...routesOf(job, chosen) },
    successors: stored ? successorsAfter(stored, settings.sinks) : {},
  };
}

/** We cannot tell a sink with a new address from another sink, so whatever takes its place gets what it was owed. */
function successorsAfter({ settings, successors }: Root, sinks: string[]): Root["successors"] {
  const added = sinks.filter((sink) => !settings.sinks.includes(sink));
  const inherit = (sink: string): string[] => (sinks.includes(sink) ? [sink] : added);
  const all = { ...successors, ...Object.fromEntries(settings.sinks.map((sink) => [sink, [sink]])) };
  const removed = Object.entries(all).filter(([sink]) => !sinks.includes(sink));
  return Object.fromEntries(removed.map(([sink, heirs]) => [sink, [...new Set(heirs.flatMap(inherit))]]));
}

/** Release 1.0 stored a retention of any length. One that is too short is not obeyed, and this says so. */
export function retentionProblem(job: StateJob, root: Root | undefined): string | undefined {
  const ms = job.retentionMs ?? root?.retentionMs ?? Infinity;
  if (ms >= MIN_RETENTION_MS) return undefined;
  const minutes = Math.round(ms / 60_000);
  return `The state holds a retention of ${minutes} minutes, which is under a day and is ignored. Replace it in one run: --retention ${minutes}mo if months were meant, or --retention none.`;
}

/** Infinity when there is none. */
export function retentionOf(job: StateJob, root: Root | undefined): number {
  return retentionProblem(job, root) ? Infinity : (job.retentionMs ?? root?.retentionMs ?? Infinity);
}

/** The oldest date that any command may touch. */
export function retentionFloor(job: StateJob, root: Root | undefined, now: number): number {
  return Math.max(0, now - retentionOf(job, root));
}

import pLimit from "p-limit";
import { UsageError } from "../errors.js";
import { partitionsIn } from "../partition/archives.js";
import { leaseTtlOf, type Project, type SinkJob, type StateJob, sinkId, stateOf } from "../partition/job.js";
import { storedProjects } from "../partition/projects.js";
import { Suppressions } from "../partition/screen.js";
import { Sinks, unlessDown } from "../partition/sinks.js";
import { Tally } from "../partition/tally.js";
import type { WriterContext } from "../partition/writer.js";
import { batchPrefix, type Partition } from "../state/partition.js";
import { PartitionState } from "../state/partition-state.js";
import { ProjectRecord } from "../state/project.js";
import { changesBetween, type Root, storedRoot } from "../state/settings.js";
import type { State } from "../state/value.js";

/** The state as a command sees it that does not ask the API for its projects. */
export interface Offline<Job extends StateJob = StateJob> {
  job: Job;
  state: State;
  /** Undefined when no run has used this state. */
  root: Root | undefined;
  projects: Project[];
}

export async function openOffline<Job extends StateJob>(job: Job): Promise<Offline<Job>> {
  const state = stateOf(job);
  const root = await storedRoot(state).read();
  return { job, state, root, projects: root ? storedProjects(job, root) : [] };
}

/** For commands whose answer would mislead if the state were only misspelt. */
export async function openExisting<Job extends StateJob>(job: Job): Promise<Offline<Job> & { root: Root }> {
  const offline = await openOffline(job);
  if (offline.root) return { ...offline, root: offline.root };
  throw new UsageError(
    `There is no state at ${job.state.name}. Pass the --sink or --state that your runs use. If the state was lost, ` +
      "rebuild it with: breachpipe replay --source ARCHIVE --sink ARCHIVE",
  );
}

/**
 * A partition with its checkpoint read. If its lease is taken later, a `sync` may ask for it. A checkpoint that has gone
 * is an error, unless the caller `rebuilds` it.
 */
export async function readPartition(
  { job, state }: Pick<Offline, "job" | "state">,
  partition: Partition,
  { rebuilds = false } = {},
): Promise<PartitionState> {
  const record = new ProjectRecord(state, partition.projectId);
  if (!rebuilds) await record.read();
  return new PartitionState(state, partition, record, { ttlMs: leaseTtlOf(job), urgent: false }).read();
}

/** What an operation needs to read the sinks, and to make writers. */
export interface Writing extends WriterContext {
  job: SinkJob;
  sinks: Sinks;
}

export async function writingOf(
  { job, state, root }: Omit<Offline<SinkJob>, "projects">,
  tally = new Tally(state.log, job.onProgress),
): Promise<Writing> {
  const suppressions = new Suppressions(state);
  await suppressions.read();
  const sinks = new Sinks(job, { value: root });
  return { job, state, tally, suppressions, sinks, now: () => state.clock.now(), oneBatchAtATime: pLimit(1) };
}

/** The partitions of these projects in the state and in the archives. Without a selection or a pin, also of projects that the state does not know. */
export async function allPartitions(
  { job, state, sinks }: Writing,
  root: Root | undefined,
  projects: Project[],
  signal: AbortSignal,
): Promise<Partition[]> {
  const ids = new Set(projects.map(({ id }) => id));
  const partitions: Partition[] = [];
  for (const projectId of ids) {
    for (const month of (await new ProjectRecord(state, projectId).read()).months)
      partitions.push({ projectId, month });
  }
  for (const archive of await sinks.archivesOf(ids)) {
    for (const partition of (await unlessDown(archive, () => partitionsIn(archive.sink, "", signal))) ?? []) {
      const isStranger = !job.projects?.length && !root?.pinned && root?.projects[partition.projectId] === undefined;
      if (ids.has(partition.projectId) || isStranger) partitions.push(partition);
    }
  }
  return [...new Map(partitions.map((partition) => [batchPrefix(partition), partition])).values()];
}

/** For commands that must see all that the feed holds: another list of sinks would leave something out. */
export function requireJobSinks({ job, root }: Offline<SinkJob> & { root: Root }): void {
  const given = job.sinks.map((sink) => sinkId(job, sink)).sort();
  const [change] = changesBetween(root.settings, { ...root.settings, sinks: given });
  const moved = Object.entries(job.routes ?? {}).find(([id, route]) => (root.routes[id] ?? route) !== route);
  if (!change && !moved) return;
  throw new UsageError(
    `Against the state at ${job.state.name}, ${change ?? `the route of ${moved?.[0]} changed`}. Give the same --sink and --route options as the job.`,
  );
}

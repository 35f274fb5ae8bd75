import pLimit from "p-limit";
import { UsageError } from "../errors.js";
import { leaseTtlOf, type Project, type SinkJob, type StateJob, stateOf } from "../partition/job.js";
import { storedProjects } from "../partition/projects.js";
import { Sinks } from "../partition/sinks.js";
import { Tally } from "../partition/tally.js";
import type { WriterContext } from "../partition/writer.js";
import type { Partition } from "../state/partition.js";
import { PartitionState } from "../state/partition-state.js";
import { ProjectRecord } from "../state/project.js";
import { type Root, storedRoot } from "../state/settings.js";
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
export async function openExisting<Job extends StateJob>(job: Job): Promise<Offline<Job>> {
  const offline = await openOffline(job);
  if (offline.root) return offline;
  throw new UsageError(
    `There is no state at ${job.state.name}. Pass the --sink or --state that your runs use. If the state was lost, ` +
      "rebuild it with: breachpipe replay --source ARCHIVE --sink ARCHIVE",
  );
}

/** A partition with its checkpoint read. If its lease is taken later, a `sync` may ask for it. */
export function readPartition(
  { job, state }: Pick<Offline, "job" | "state">,
  partition: Partition,
): Promise<PartitionState> {
  const claim = { ttlMs: leaseTtlOf(job), urgent: false };
  return new PartitionState(state, partition, new ProjectRecord(state, partition.projectId), claim).read();
}

/** What an operation needs to read the sinks, and to make writers. */
export interface Writing extends WriterContext {
  job: SinkJob;
  sinks: Sinks;
}

export function writingOf({ job, state, root }: Omit<Offline<SinkJob>, "projects">): Writing {
  const tally = new Tally(state.log, job.onProgress);
  return {
    job,
    state,
    tally,
    sinks: new Sinks(job, { value: root }),
    now: state.clock.now,
    oneBatchAtATime: pLimit(1),
  };
}

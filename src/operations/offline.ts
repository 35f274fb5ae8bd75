import type { Project } from "../api/source.js";
import { StopError, UsageError } from "../errors.js";
import type { StateJob } from "../pipeline/job.js";
import { stateOf } from "../pipeline/open.js";
import { storedProjects } from "../pipeline/projects.js";
import { tuningOf } from "../pipeline/run.js";
import { NEVER } from "../signals.js";
import type { State } from "../state/cell.js";
import { Holding } from "../state/holding.js";
import type { Partition } from "../state/partition.js";
import { ProjectRecord } from "../state/project.js";
import { type Root, rootCell } from "../state/settings.js";

/** The state as a command sees it that does not ask the API for its projects. */
export interface Offline {
  job: StateJob;
  state: State;
  /** Undefined when no run has used this state. */
  root: Root | undefined;
  projects: Project[];
}

export async function openOffline(job: StateJob): Promise<Offline> {
  const state = stateOf(job);
  const root = await rootCell(state).read();
  return { job, state, root, projects: root ? storedProjects(root, job) : [] };
}

/** For commands whose answer would mislead if the state were only misspelt. */
export async function openExisting(job: StateJob): Promise<Offline> {
  const offline = await openOffline(job);
  if (offline.root) return offline;
  throw new UsageError(
    `There is no state at ${job.state.name}. Pass the --sink or --state that your runs use. If the state was lost, ` +
      "rebuild it with: breachpipe replay --source ARCHIVE --sink ARCHIVE",
  );
}

/** A partition with its checkpoint read, and no lease. */
export async function look({ job, state }: Pick<Offline, "job" | "state">, partition: Partition): Promise<Holding> {
  const claim = { ttlMs: tuningOf(job).leaseTtlMs, urgent: true };
  const holding = new Holding(state, partition, new ProjectRecord(state, partition.projectId), claim);
  await holding.cell.read();
  return holding;
}

/** Runs a short change of the ledger under the partition's lease. */
export async function withLease(job: StateJob, holding: Holding, change: () => Promise<void>): Promise<void> {
  if (await holding.lease.acquire((holder) => holder.ttlMs, true, job.signal ?? NEVER)) return holding.hold(change);
  const { projectId, month } = holding.partition;
  throw new StopError("busy", `Another run is working on ${month} of project ${projectId}. Run again later.`);
}

import { whenFree } from "../partition/hold.js";
import { type Project, type StateJob, sinkName } from "../partition/job.js";
import { dropQueued } from "../partition/ledger.js";
import type { Job } from "../pipeline/job.js";
import { perform } from "../pipeline/run.js";
import { retryAll } from "../pipeline/schedule.js";
import type { RunResult } from "../result.js";
import { NEVER } from "../signals.js";
import { UNDATED } from "../state/partition.js";
import type { PartitionState } from "../state/partition-state.js";
import { ProjectRecord } from "../state/project.js";
import type { LedgerRow } from "../state/row.js";
import { iso } from "../time.js";
import { openExisting, readPartition } from "./offline.js";

export interface Failure {
  id: string;
  project: string;
  project_name: string;
  month: string;
  type?: string;
  date_added?: string;
  revision: number;
  /** `pending`, `failed` or `parked`. */
  status: string;
  attempts: number;
  reason?: string;
  /** Absent when the next run tries it, or when it is parked. */
  retry_at?: string;
  /** Present when only these sinks lack the document. */
  sinks?: string[];
}

/** No ids means every item. */
function picker(ids: string[]): (row: LedgerRow) => boolean {
  const wanted = new Set(ids.map((id) => id.toLowerCase()));
  return (row) => wanted.size === 0 || wanted.has(row.id);
}

async function* queues(job: StateJob): AsyncGenerator<{ project: Project; stored: PartitionState; rows: LedgerRow[] }> {
  const offline = await openExisting(job);
  for (const project of offline.projects) {
    const { open } = await new ProjectRecord(offline.state, project.id).read();
    for (const month of Object.keys(open).sort()) {
      const stored = await readPartition(offline, { projectId: project.id, month });
      yield { project, stored, rows: await stored.ledger.queued() };
    }
  }
}

export async function* listFailures(job: StateJob): AsyncGenerator<Failure> {
  for await (const { project, stored, rows } of queues(job)) {
    const { month } = stored.partition;
    for (const { id, summary, date, revision, status, attempts = 0, reason, retryAt, refused } of rows) {
      const where = { project: project.id, project_name: project.name, month };
      const times = {
        date_added: month === UNDATED ? undefined : iso(date),
        retry_at: retryAt ? iso(retryAt) : undefined,
      };
      const sinks = refused?.sinks.map((sink) => sinkName(job, sink));
      yield { id, ...where, type: summary?.type, revision, status, attempts, reason, ...times, sinks };
    }
  }
}

/** Tries queued items now, parked ones too. No ids means all. */
export function retryFailures(job: Job, ids: string[] = []): Promise<RunResult> {
  return perform(job, "retry", (run, projects) => retryAll(run, projects, undefined, picker(ids)));
}

/** Takes items off the queue until their summary changes, and gives their ids. No ids means all. */
export async function dropFailures(job: StateJob, ids: string[] = []): Promise<string[]> {
  const picks = picker(ids);
  const dropped: string[][] = [];
  for await (const { stored, rows } of queues(job)) {
    if (rows.some(picks)) dropped.push(await whenFree(stored, job.signal ?? NEVER, () => dropQueued(stored, picks)));
  }
  return dropped.flat();
}

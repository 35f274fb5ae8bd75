import type { Job, StateJob } from "../pipeline/job.js";
import { planEach, tasksFor } from "../pipeline/plan.js";
import { Run } from "../pipeline/run.js";
import { workThrough } from "../pipeline/schedule.js";
import type { RunResult } from "../result.js";
import type { Holding } from "../state/holding.js";
import { UNDATED } from "../state/partition.js";
import { ProjectRecord } from "../state/project.js";
import type { Row } from "../state/row.js";
import { iso } from "../time.js";
import { look, openExisting, withLease } from "./offline.js";

export interface Failure {
  id: string;
  project: string;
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
function picker(ids: string[]): (row: Row) => boolean {
  const wanted = new Set(ids.map((id) => id.toLowerCase()));
  return (row) => wanted.size === 0 || wanted.has(row.id);
}

async function* openPartitions(job: StateJob): AsyncGenerator<Holding> {
  const offline = await openExisting(job);
  for (const { id } of offline.projects) {
    const { open } = await new ProjectRecord(offline.state, id).read();
    for (const month of Object.keys(open).sort()) yield look(offline, { projectId: id, month });
  }
}

const queuedRows = ({ ledger }: Holding): Promise<Row[]> => ledger.rows((segment) => segment.queue !== undefined);

export async function* listFailures(job: StateJob): AsyncGenerator<Failure> {
  for await (const holding of openPartitions(job)) {
    const { projectId: project, month } = holding.partition;
    for (const { id, summary, date, revision, status, attempts = 0, reason, retryAt, refused } of await queuedRows(
      holding,
    )) {
      const times = {
        date_added: month === UNDATED ? undefined : iso(date),
        retry_at: retryAt ? iso(retryAt) : undefined,
      };
      yield {
        id,
        project,
        month,
        type: summary?.type,
        revision,
        status,
        attempts,
        reason,
        ...times,
        sinks: refused?.sinks,
      };
    }
  }
}

/** Tries queued items now, parked ones too. No ids means all. */
export function retryFailures(job: Job, ids: string[] = []): Promise<RunResult> {
  const run = new Run(job, "retry");
  const retry = picker(ids);
  return run.perform(async (projects) => {
    const tasks = await planEach(run, projects, async (project) => tasksFor(project, []));
    await workThrough(
      run,
      tasks.map((task) => ({ ...task, retry })),
    );
  });
}

/** Takes items off the queue until their summary changes, and gives their ids. No ids means all. */
export async function dropFailures(job: StateJob & { dryRun?: boolean }, ids: string[] = []): Promise<string[]> {
  const picks = picker(ids);
  const dropped: string[] = [];
  for await (const holding of openPartitions(job)) {
    const drop = async (): Promise<void> => {
      const rows = (await queuedRows(holding)).filter(picks);
      await holding.commit(
        rows.map(({ id, date, fingerprint, revision, exposed }) => ({
          id,
          date,
          fingerprint,
          revision,
          exposed,
          status: "dropped",
        })),
      );
      for (const { id } of rows) dropped.push(id);
    };
    if ((await queuedRows(holding)).some(picks)) await withLease(job, holding, drop);
  }
  return dropped;
}

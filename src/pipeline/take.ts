import { ROUTE } from "../destinations/destination.js";
import { BreachpipeError } from "../errors.js";
import { findUnrecorded, partitionsIn } from "../partition/archives.js";
import { busy, GaveWay, holding } from "../partition/hold.js";
import { learnFromNote, tryToUpdateNote } from "../partition/notes.js";
import { foreignDocuments } from "../partition/settings.js";
import { type ProjectSinks, unlessDown } from "../partition/sinks.js";
import { PartitionWriter } from "../partition/writer.js";
import { isUnfinished } from "../state/checkpoint.js";
import { UNDATED } from "../state/partition.js";
import type { Listed } from "./list.js";
import { rangesToList } from "./load.js";
import type { ProjectWork } from "./project.js";
import { dueSegments } from "./queue.js";
import type { Run } from "./run.js";
import { Selector } from "./select.js";
import type { Task } from "./task.js";
import { preview, work } from "./work.js";

/** `held` and `gave way` mean that the task must come back later. */
export type Attempt = "done" | "held" | "gave way";

/** Takes a task's lease if it has anything to do, and does it. Only a task that has been put back waits for a lease. */
export function take(run: Run, task: Task, before?: Attempt): Promise<Attempt> {
  return task.project.month(task.month).oneAtATime(() => attempt(run, task, before));
}

async function attempt(run: Run, task: Task, before: Attempt | undefined): Promise<Attempt> {
  const { project, month, ahead, only, retry } = task;
  const { signal } = run.errors;
  const { stored } = project.month(month);
  const askedAt = run.state.clock.now();
  const { checkpoint } = await stored.read();
  const mustList = (): boolean => ahead !== undefined || only !== undefined || rangesToList(task).length > 0;
  const hasOpenWork = checkpoint.pending.length > 0 || (retry && dueSegments(stored, retry, run.times).length > 0);
  if (!mustList() && !hasOpenWork && !(await canPay(run, task))) {
    const mark = project.record.value.open[month];
    if (mark && !checkpoint.lease && !isUnfinished(checkpoint)) await project.record.closeMonth(month, mark);
    return "done";
  }
  const onUndated = (rows: Listed[]): Promise<void> => deliverUndated(run, project, rows);
  if (run.job.dryRun) return preview(run, task, onUndated).then(() => "done");

  const sinks = await sinksFor(run, project);
  if (!(await stored.lease.tryAcquire(askedAt))) {
    if (!before) return "held";
    run.state.log.info({ project: project.id, month }, "Another run holds this partition. Watching its lease.");
    // A live holder sees to its own intents and failures.
    const isNeeded = (): boolean => mustList() || retry?.picks !== undefined;
    const ask = (run.command === "sync" || run.command === "deliver") && isNeeded();
    if (!(await stored.lease.acquire({ ask, waitsOn: before === "gave way", isNeeded }, signal))) {
      if (isNeeded()) throw busy(stored);
      return "done";
    }
  }
  try {
    await holding(stored, signal, (stop) =>
      work(run, task, new PartitionWriter(run, project, stored, sinks), stop, onUndated),
    );
    return "done";
  } catch (error) {
    if (error instanceof GaveWay) return "gave way";
    throw error;
  }
}

/** Whether a sink that is owed a batch here is up, or has been replaced. */
async function canPay(run: Run, { project, month }: Task): Promise<boolean> {
  const owed = Object.keys(project.month(month).stored.checkpoint.owed);
  if (owed.length === 0) return false;
  const sinks = await run.sinks.ready(project.id, run.errors.signal);
  return owed.some((id) => !sinks.named(id)?.failure);
}

/** What a run does for other archives at its start, it does for a routed one when its project first needs it. */
async function sinksFor(run: Run, project: ProjectWork): Promise<ProjectSinks> {
  const {
    job,
    state,
    sinks,
    errors: { signal },
  } = run;
  const own = await sinks.ready(project.id, signal);
  const isNew = (name: string): boolean => !project.record.value.archives.includes(name);
  for (const target of own.archives.filter(({ id }) => id.includes(ROUTE) && !project.hasSeenArchives)) {
    const { id, sink } = target;
    const isForeign = await unlessDown(target, async () => {
      const note = await learnFromNote(sink, run.suppressions, signal);
      if (!isNew(sink.name)) return false;
      // A state that was lost and begun again must not wipe the retention from the note.
      await tryToUpdateNote(run, sink, { ...run.kept, retentionMs: run.kept.retentionMs ?? note.retentionMs }, signal);
      return findUnrecorded(state, sink, await partitionsIn(sink, project.id, signal), signal);
    });
    if (isForeign) throw new BreachpipeError("project", foreignDocuments(job, sink.name, id).message);
    if (target.failure) continue;
    await project.record.update(({ archives }) =>
      isNew(sink.name) ? { archives: [...archives, sink.name] } : undefined,
    );
  }
  if (own.blockedBy) throw own.blockedBy;
  project.hasSeenArchives = true;
  return own;
}

/** A row that a dated listing shows without a readable date is delivered as an undated event. */
export async function deliverUndated(run: Run, project: ProjectWork, listed: Listed[]): Promise<void> {
  const fresh = listed.filter(({ id }) => !project.undatedIds.has(id));
  if (fresh.length === 0) return;
  if (fresh.some(({ summary }) => summary)) {
    const message =
      "Some events have no readable date, and were delivered as undated. To find all of them, run: breachpipe reconcile --undated";
    run.tally.warn(message, { project: project.id, project_name: project.name });
  }
  const { rows } = await new Selector(run, project, project.month(UNDATED).stored).choose(fresh);
  const task = { project, month: UNDATED, ahead: { rows, windows: [] } };
  for (let before: Attempt = "held"; rows.length > 0 && before !== "done"; ) before = await take(run, task, before);
  for (const { id } of fresh) project.undatedIds.add(id);
}

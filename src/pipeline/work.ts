import { StopError } from "../errors.js";
import { eventType } from "../findings/event-types.js";
import { childOf } from "../signals.js";
import type { Holding } from "../state/holding.js";
import { type Interval, subtract } from "../state/intervals.js";
import type { Shift } from "./commit.js";
import { Feed } from "./feed.js";
import { listRanges, readAhead } from "./list.js";
import { rangesToList, type Task } from "./plan.js";
import { recover } from "./recover.js";
import { dueRows, retryRefused } from "./retry.js";
import type { Run } from "./run.js";
import { retryOf } from "./select.js";
import { Selector } from "./selector.js";

/** A `sync` asked for the partition, and has it now. */
export class GaveWay extends StopError {
  constructor() {
    super("busy", "A sync needed a partition that this run was working on. Run again.");
  }
}

/** Does a task while holding its lease. True when all its ranges were listed and committed. */
export async function work(run: Run, task: Task, holding: Holding): Promise<boolean> {
  const stop = childOf(run.signal);
  const shift: Shift = { run, project: task.project, holding, pass: task.pass, signal: stop.signal };
  const halt = (error: unknown): void => stop.abort(error);
  const giveWayIfAsked = (): void => void (holding.checkpoint.lease?.wantedBy && halt(new GaveWay()));
  const feed = new Feed(shift, { error: halt, commit: giveWayIfAsked });
  const ranges = rangesToList(run, task, holding.checkpoint);
  const steps = async (): Promise<void> => {
    await recover(shift);
    const errors: unknown[] = [];
    await load(shift, task, ranges, feed).catch((error: unknown) => errors.push(error));
    // A failed commit says more than the stop that it caused.
    await feed.drain().catch((error: unknown) => errors.splice(error instanceof StopError ? 1 : 0, 0, error));
    if (errors.every(isOutOfAllowance)) await moveCursor(shift, task, ranges, feed.finished);
    if (errors.length > 0) throw errors[0];
  };
  await holding.hold(steps, { renewal: giveWayIfAsked, lost: halt }).finally(() => stop.abort());
  return subtract(ranges, feed.finished).length === 0;
}

/** The main loop: retry what is due, then list, select, and feed the batches. */
async function load(shift: Shift, task: Task, ranges: Interval[], feed: Feed): Promise<void> {
  const selector = new Selector(shift, task);
  for await (const rows of dueRows(shift, task)) {
    await retryRefused(
      shift,
      rows.filter((row) => row.refused),
    );
    const observedAt = selector.observe();
    for (const item of rows.flatMap((row) => (row.refused ? [] : (retryOf(row, observedAt) ?? []))))
      await feed.add(item);
    await feed.drain();
  }
  if (shift.project.refused) return;
  const listing = listRanges(shift, task.month, ranges);
  for await (const step of shift.run.hasSmallBudget ? listing : readAhead(listing)) {
    const { items, invalid } = await selector.choose(step);
    for (const row of invalid) feed.skip(row);
    for (const item of items) await feed.add(item);
    if (step.finished) feed.cover(step.finished);
  }
}

/** A dry run's share of `work`: it lists and counts. */
export async function preview(run: Run, task: Task, holding: Holding): Promise<void> {
  const shift: Shift = { run, project: task.project, holding, signal: run.signal };
  const selector = new Selector(shift, task);
  const plan = (types: (string | undefined)[]): void => {
    run.tally.planned.documents += types.length;
    run.tally.planned.details += types.filter((type) => eventType(type ?? "")).length;
  };
  for await (const rows of dueRows(shift, task)) plan(rows.flatMap(({ summary }) => summary?.type ?? []));
  if (task.project.refused) return;
  for await (const step of listRanges(shift, task.month, rangesToList(run, task, holding.checkpoint))) {
    plan((await selector.choose(step)).items.map(({ summary }) => summary.type));
  }
}

function isOutOfAllowance(error: unknown): boolean {
  return error instanceof StopError && ["quota", "budget", "runtime"].includes(error.reason);
}

/** Remembers where a pass stopped inside the lookback, and forgets it when a pass gets through. */
async function moveCursor(
  { run, holding }: Shift,
  task: Task,
  ranges: Interval[],
  finished: Interval[],
): Promise<void> {
  if (task.pass !== undefined || task.forced || ranges.length === 0) return;
  const { [run.command]: before, ...others } = holding.checkpoint.resumeAt;
  const next = ranges.flatMap((range) => subtract([range], finished).reverse())[0]?.to;
  if (next === before || (before === undefined && (finished.length === 0 || (next ?? 0) <= run.horizon))) return;
  await holding.lease.update(() => ({ resumeAt: next === undefined ? others : { ...others, [run.command]: next } }));
}

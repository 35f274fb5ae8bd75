import { ApiError } from "../errors.js";
import { eventType } from "../findings/event-types.js";
import { fingerprint } from "../findings/summary.js";
import { itemOfRow } from "../partition/rows.js";
import type { PartitionWriter } from "../partition/writer.js";
import type { Item } from "../state/checkpoint.js";
import { type Interval, spanOf, subtract, union } from "../state/intervals.js";
import { monthRange, UNDATED } from "../state/partition.js";
import { type LedgerRow, rowKey } from "../state/row.js";
import { DAY_MS } from "../time.js";
import { type Feed, feeding } from "./feed.js";
import { hasSmallBudget } from "./job.js";
import type { Listed, Step } from "./list.js";
import { dueRows, resendRefused } from "./queue.js";
import type { Run } from "./run.js";
import { Selector } from "./select.js";
import type { Task } from "./task.js";

const MAX_FAILED_WINDOWS = 3;

/** Delivers the rows without a date that a dated listing showed. Their window is not covered until they are in. */
export type OnUndated = (rows: Listed[]) => Promise<void>;

/** Where a task's selected items go. */
interface Outlet {
  add(item: Item): Promise<void>;
  queue(row: LedgerRow): Promise<void>;
  cover(window: Interval): void;
}

/** What is left to list under the lease, newest first. */
export function rangesToList({ project, month, ranges = [], relist }: Task): Interval[] {
  return subtract(ranges, relist ? [] : project.coveredIn(project.month(month).stored.checkpoint)).reverse();
}

/** Does a task while holding its lease. */
export async function work(
  run: Run,
  task: Task,
  writer: PartitionWriter,
  stop: AbortController,
  onUndated: OnUndated,
): Promise<void> {
  const { project, retry } = task;
  const month = project.month(task.month);
  const isStale = month.ledgerVersion !== month.stored.ledgerVersion;
  await writer.finishIntents();
  await writer.payDebts();

  const selector = new Selector(run, project, month.stored, task.forced);
  const options = {
    clock: run.state.clock,
    memory: run.memory,
    batchSize: run.tuning.batchSize,
    // Twice the slots, so that items waiting to retry do not leave the slots idle.
    maxInFlight: 2 * run.job.source.concurrency,
    stop,
  };
  const deliver = (fill: (outlet: Outlet) => Promise<void>): Promise<void> =>
    feeding(
      {
        ...options,
        async commit(batch, windows) {
          await writer.commit({ ...batch, change: (checkpoint) => project.withWindows(checkpoint, windows) });
          if (task.month !== UNDATED) project.markDone(windows);
        },
      },
      (feed) => fill(outletOf(run, task, feed, stop.signal)),
    );

  let undatedAt = task.undatedAt;
  let listingFailure: { error: unknown } | undefined;
  const listing = { ...task, onUndated, onPosition: (position: Task["undatedAt"]) => (undatedAt = position) };
  await deliver((outlet) =>
    load(run, listing, selector, outlet, stop.signal, isStale).catch((error: unknown) => {
      listingFailure = { error };
    }),
  );
  // All that was listed is now committed, so the next run can go on from there.
  task.undatedAt = undatedAt;
  if (listingFailure) throw listingFailure.error;

  for await (const rows of retry ? dueRows(month.stored, retry, run) : []) {
    await resendRefused(writer, rows, options, run);
    const observedAt = selector.observe();
    await deliver(async (outlet) => {
      for (const item of rows.flatMap((row) => (row.refused ? [] : (itemOfRow(row, observedAt) ?? []))))
        await outlet.add(item);
    });
  }
  if (!isStale) month.ledgerVersion = month.stored.ledgerVersion;
}

/** A dry run's share of `work`: it lists and counts. */
export async function preview(run: Run, task: Task, onUndated: OnUndated): Promise<void> {
  const { planned } = run.tally;
  const { stored } = task.project.month(task.month);
  const plan = (type = ""): void => {
    planned.documents++;
    if (eventType(type)) planned.details++;
  };
  const outlet: Outlet = { add: async ({ summary }) => plan(summary.type), queue: async () => {}, cover: () => {} };
  const selector = new Selector(run, task.project, stored, task.forced);
  await load(run, { ...task, onUndated, onPosition: () => {} }, selector, outlet, run.errors.signal, false);
  for await (const rows of task.retry ? dueRows(stored, task.retry, run) : []) {
    for (const { summary } of rows) plan(summary?.type);
  }
}

function outletOf({ enricher, tally }: Run, { project }: Task, feed: Feed, signal: AbortSignal): Outlet {
  return {
    add: (item) => feed.add((memory) => enricher.enrich(project, item, memory, signal)),
    queue: (row) => feed.add(async () => tally.queued(project, row)),
    cover: (window) => feed.cover(window),
  };
}

type Listing = Task & { onUndated: OnUndated; onPosition(position: Task["undatedAt"]): void };

/** The main loop: first the rows that were listed ahead, then list, select, and feed the batches. */
async function load(
  run: Run,
  task: Listing,
  selector: Selector,
  outlet: Outlet,
  signal: AbortSignal,
  isStale: boolean,
): Promise<void> {
  const { project, month, ahead = { rows: [], windows: [] }, only = [] } = task;
  const pass = async (rows: Listed[]): Promise<void> => {
    const { items, invalid } = await selector.choose(rows);
    for (const row of invalid) await outlet.queue(row);
    for (const item of items) await outlet.add(item);
  };

  // Another run may have delivered something newer than what we listed. Only a listing under the lease can tell.
  const find = await project
    .month(month)
    .stored.ledger.lookup(spanOf(isStale ? ahead.rows.map(({ date }) => date) : []));
  const isDoubtful = (listed: Listed): boolean => {
    const row = find(rowKey(listed));
    return row !== undefined && listed.summary !== undefined && row.fingerprint !== fingerprint(listed.summary);
  };
  const doubtful = ahead.rows.filter(isDoubtful);
  await pass(ahead.rows.filter((row) => !isDoubtful(row)));
  for await (const rows of lookUp(run, task, [...doubtful, ...only], signal)) await pass(rows);
  for (const window of ahead.windows) outlet.cover(window);

  const seen = new Set<string>();
  const steps = listRanges(run, task, signal);
  for await (const step of hasSmallBudget(run.job.source) || month === UNDATED ? steps : readAhead(steps)) {
    const rows = month === UNDATED ? step.rows : step.rows.filter(({ isDated }) => isDated);
    if (rows.length < step.rows.length) await task.onUndated(step.rows.filter(({ isDated }) => !isDated));
    await pass(rows);
    if (task.relist) for (const row of rows) seen.add(rowKey(row));
    if (!step.finished) continue;
    if (task.relist) await selector.reportVanished(step.finished, seen);
    seen.clear();
    outlet.cover(step.finished);
  }
}

async function* listRanges({ lister, errors }: Run, task: Listing, signal: AbortSignal): AsyncGenerator<Step> {
  const { project, month } = task;
  let failures = 0;
  // A window that fails stays uncovered, and the older ones are still tried.
  const onError = (error: unknown): void => {
    if (!(error instanceof ApiError) || ++failures === MAX_FAILED_WINDOWS) throw error;
    errors.fail(error, project);
    if (project.isGivenUp) throw error;
  };
  for (const range of project.isGivenUp ? [] : rangesToList(task)) {
    if (month !== UNDATED) {
      yield* lister.walk(project, range, signal, onError);
      continue;
    }
    yield* lister.undated(project, task.undatedAt, signal, task.onPosition);
    // A listing that was resumed has not seen all rows, so it cannot tell what has vanished.
    if (!task.undatedAt) yield { rows: [], finished: monthRange(UNDATED) };
  }
}

/** Today's rows of some known events, with one listing for each day that they lie in. */
async function* lookUp(
  { lister }: Run,
  { project, month }: Task,
  events: NonNullable<Task["only"]>,
  signal: AbortSignal,
): AsyncGenerator<Listed[]> {
  const wanted = new Set(events.map(rowKey));
  const days = new Map<number, Interval>();
  for (const { date } of events) {
    const span = days.get(Math.floor(date / DAY_MS));
    days.set(Math.floor(date / DAY_MS), spanOf(span ? [date, span.from, span.to - 1] : [date]));
  }
  const rethrow = (error: unknown): never => {
    throw error;
  };
  for (const span of union([...days.values()])) {
    const steps =
      month === UNDATED
        ? lister.undated(project, undefined, signal, () => {})
        : lister.walk(project, span, signal, rethrow);
    for await (const { rows } of steps) {
      yield rows.filter((row) => wanted.delete(rowKey(row)));
      if (wanted.size === 0) return;
    }
  }
}

/** Asks for the next step while the caller works on this one. */
async function* readAhead<T>(steps: AsyncGenerator<T>): AsyncGenerator<T> {
  let next = steps.next();
  try {
    for (let step = await next; !step.done; step = await next) {
      next = steps.next();
      next.catch(() => {});
      yield step.value;
    }
  } finally {
    await steps.return(undefined);
  }
}

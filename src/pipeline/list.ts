import { hash } from "node:crypto";
import { listEachOnce } from "../api/relisting.js";
import type { EventQuery, Source } from "../api/source.js";
import { ApiError } from "../errors.js";
import { dateAdded, readSummary, type Summary } from "../findings/summary.js";
import { isObject } from "../json.js";
import { describeProject } from "../partition/projects.js";
import type { Tally } from "../partition/tally.js";
import { contains, type Interval } from "../state/intervals.js";
import { NO_DATE } from "../state/partition.js";
import type { Bookmark } from "../state/project.js";
import { ceilSecond, floorSecond, iso, MINUTE_MS, MONTH_MS, SECOND_MS } from "../time.js";
import type { Tuning } from "./job.js";
import type { ProjectWork } from "./project.js";
import { Windows } from "./windows.js";

// Fewer rows say too little about density.
const MIN_PAGE_ROWS = 10;
const MAX_SAMPLE_PAGES = 4;

/** One row of a listing. Without a valid id it has no summary, and its hash stands in for the id. */
export interface Listed {
  id: string;
  /** NO_DATE for a row that has none. */
  date: number;
  isDated: boolean;
  summary?: Summary;
}

/** A part of a listing. No row is given twice. */
export interface Step {
  rows: Listed[];
  /** The window that these rows complete. */
  finished?: Interval;
}

type Project = Pick<ProjectWork, "id" | "name" | "hasEventIn">;
type Page = { rows: Listed[]; more: boolean };
export type UndatedPosition = Bookmark["undated"];

/** Lists a project's events in the ways that a run needs, and learns how many rows the service puts in a page. */
export class EventLister {
  #fullPage: number | undefined;
  /** By project: the dates on pages that were put aside. A narrower listing that lacks them all is not believed at once. */
  readonly #shown = new Map<string, number[]>();

  constructor(
    private readonly source: Source,
    private readonly tuning: Pick<Tuning, "pageSize" | "maxWindowMs">,
    private readonly tally: Tally,
    /** All that the service lists. */
    private readonly projectIds: Set<string>,
  ) {}

  get pageRows(): number {
    return Math.max(MIN_PAGE_ROWS, this.#fullPage ?? this.tuning.pageSize);
  }

  /**
   * Lists a range in windows of a few pages each, newest first. `onError` hears of a window that failed, and throws
   * unless the older ones are to be tried.
   */
  async *walk(
    project: Project,
    range: Interval,
    signal: AbortSignal,
    { onError, firstPages }: { onError?: (error: unknown) => void; firstPages?: number } = {},
  ): AsyncGenerator<Step> {
    const windows = new Windows(range, this.tuning.maxWindowMs, firstPages);
    // A wider listing may have shown the density already.
    const shown = this.#shown.get(project.id)?.filter((date) => contains(range, date)) ?? [];
    if (shown.length >= this.pageRows) windows.narrow(range, shown, this.pageRows);
    for (let window = windows.current; window; window = windows.current) {
      try {
        yield* this.#window(project, windows, window, signal);
      } catch (error) {
        if (!onError) throw error;
        onError(error);
        windows.finish(window, 0, 1);
      }
    }
  }

  /** All rows of a wide range, if a few pages hold them. If not, a date at which it has events. */
  async sample(project: Project, range: Interval, signal: AbortSignal): Promise<Listed[] | number> {
    const rows: Listed[] = [];
    let pages = 0;
    for await (const page of this.#whole(project, range, signal)) {
      rows.push(...page.rows);
      const dates = rows.flatMap(({ date, isDated }) => (isDated ? date : []));
      const isDense = dates.length > 1 && Math.max(...dates) - Math.min(...dates) < MONTH_MS;
      if (!page.more || (++pages < MAX_SAMPLE_PAGES && !isDense)) continue;
      this.#putAside(project, dates);
      return dates.at(-1) ?? range.to;
    }
    return rows.filter((row) => belongs(row, range));
  }

  /** The date of some event in the range, for one request as a rule. Undefined when two requests agree that it has none. */
  async anyDate(project: Project, range: Interval, signal: AbortSignal): Promise<number | undefined> {
    return (await this.#probe(project, range, 1, signal)) ?? this.#probe(project, range, 2, signal);
  }

  /** The events without a date, from a listing of all. `onPosition` hears how far that has got without a break. */
  async *undated(
    project: Project,
    resumeAt: UndatedPosition,
    signal: AbortSignal,
    onPosition: (position: UndatedPosition) => void,
  ): AsyncGenerator<Step> {
    // Rows move between runs, so it starts early, and must meet the row at which it stopped.
    const start = resumeAt ? Math.max(0, resumeAt.offset - Math.ceil(this.pageRows / 4)) : 0;
    let hasMet = start === 0;
    const lister = this;
    async function* pages(pageSize: number, pass: number): AsyncGenerator<Page & { joined: boolean }> {
      let [offset, isUnbroken] = [start, pass === 0];
      for await (const page of lister.#pages(project, undefined, { pageSize, offset: start }, signal)) {
        yield page;
        offset += page.rows.length;
        isUnbroken &&= page.joined;
        hasMet ||= page.rows.some(({ id }) => id === resumeAt?.id);
        const last = page.rows.at(-1);
        if (isUnbroken && hasMet && last) onPosition({ offset, id: last.id });
      }
    }
    for await (const { rows } of this.#eachOnce("the unfiltered listing", pages, (row) => !row.isDated)) yield { rows };
    if (hasMet) return;
    onPosition(undefined);
    yield* this.undated(project, undefined, signal, onPosition);
  }

  async *#window(project: Project, windows: Windows, window: Interval, signal: AbortSignal): AsyncGenerator<Step> {
    const dates: number[] = [];
    let held: Listed[] = [];
    for await (const page of this.#whole(project, window, signal)) {
      for (const row of page.rows) if (row.isDated) dates.push(row.date);
      held = held.concat(page.rows.filter((row) => belongs(row, window)));
      const limit = windows.rowLimit(window, this.pageRows);
      if (page.more && dates.length >= limit) {
        this.#putAside(project, dates);
        return windows.narrow(window, dates, this.pageRows);
      }
      // Neither a window that cannot be narrowed nor one whose rows have no dates is bounded, so its rows go on at once.
      if (limit === Infinity || held.length > dates.length) {
        yield { rows: held };
        held = [];
      }
    }
    windows.finish(window, dates.length, this.pageRows);
    yield { rows: held, finished: window };
  }

  /** Each row of a window once. An empty reply needs a second witness if it writes off over a month, or events that we have seen. */
  async *#whole(project: Project, window: Interval, signal: AbortSignal, mayBeEmpty = true): AsyncGenerator<Page> {
    const pages = (pageSize: number): AsyncGenerator<Page & { joined: boolean }> =>
      this.#pages(project, window, { pageSize }, signal);
    let isEmpty = true;
    for await (const page of this.#eachOnce(describe(window), pages)) {
      isEmpty &&= !page.rows.some((row) => row.isDated && contains(window, row.date));
      yield page;
    }
    const shown = this.#shown.get(project.id) ?? [];
    const others = shown.filter((date) => !contains(window, date));
    if (others.length > 0) this.#shown.set(project.id, others);
    else this.#shown.delete(project.id);
    if (!isEmpty) return;
    const hadEvents = project.hasEventIn(window);
    if (mayBeEmpty && window.to - window.from <= MONTH_MS && others.length === shown.length && !hadEvents) return;
    if (!mayBeEmpty) {
      throw new ApiError(
        `The service both lists and does not list events from ${describe(window)}. Run again, or tell the vendor.`,
      );
    }
    if ((await this.#probe(project, window, 1, signal)) !== undefined)
      return yield* this.#whole(project, window, signal, false);
    if (!hadEvents) return;
    const message = `The service lists no event of the project ${describeProject(project)} in a time in which it had some. Unless they were deleted, tell the vendor, and later run: breachpipe reconcile`;
    this.tally.warn(message, { project: project.id });
  }

  #putAside({ id }: Project, dates: number[]): void {
    this.#shown.set(id, (this.#shown.get(id) ?? []).concat(dates));
  }

  /** A short page nearly always settles it. It does not when its rows are undated, or lie in the query's margin. */
  async #probe(
    project: Project,
    window: Interval,
    shortPage: number,
    signal: AbortSignal,
  ): Promise<number | undefined> {
    for (const pageSize of [shortPage, this.tuning.pageSize]) {
      for await (const { rows, more } of this.#pages(project, window, { pageSize }, signal)) {
        const found = rows.find((row) => row.isDated && contains(window, row.date));
        if (found || !more) return found?.date;
        if (pageSize < this.tuning.pageSize) break;
      }
    }
    return undefined;
  }

  #eachOnce(
    what: string,
    pages: (pageSize: number, pass: number) => AsyncGenerator<Page & { joined: boolean }>,
    isWanted: (row: Listed) => boolean = () => true,
  ): AsyncGenerator<Page> {
    const lister = this;
    return listEachOnce({
      pageSize: this.tuning.pageSize,
      async *pages(pageSize, pass) {
        let rowsBefore = 0;
        for await (const page of pages(pageSize, pass)) {
          // Only a page that rows follow is known to be full.
          if (pass === 0 && rowsBefore > 0 && page.rows.length > 0)
            lister.#fullPage = Math.max(lister.#fullPage ?? 0, rowsBefore);
          rowsBefore = page.rows.length;
          yield { ...page, rows: page.rows.map((row) => (isWanted(row) ? row : undefined)) };
        }
      },
      keepsMoving: () =>
        new ApiError(
          `The rows of ${what} keep moving between pages, so some may be unseen. The next run lists them again; a larger --page-size helps.`,
        ),
    });
  }

  /** The pages of one query, with their rows read. Without a window the listing is unfiltered. */
  async *#pages(
    project: Project,
    window: Interval | undefined,
    paging: Pick<EventQuery, "pageSize" | "offset">,
    signal: AbortSignal,
  ): AsyncGenerator<Page & { joined: boolean }> {
    const query: EventQuery = { ...paging, onRequest: () => this.tally.add(project, "requests") };
    if (window) {
      // Stored dates may be finer than shown ones, so ask for a second more at each end.
      query.from = Math.max(0, floorSecond(window.from) - SECOND_MS);
      query.to = ceilSecond(window.to) + SECOND_MS;
    }
    const plausible = window && { from: window.from - MINUTE_MS, to: window.to + MINUTE_MS };
    for await (const page of this.source.eventPages(project.id, query, signal)) {
      const owners = page.rows.map((row) => (isObject(row) ? String(row.project_id).toLowerCase() : ""));
      const other = owners.find((owner) => owner !== project.id && this.projectIds.has(owner));
      if (other)
        throw new ApiError(
          `The service listed an event of the project ${other} under this one. Check any cache or proxy before it, or tell the vendor.`,
        );
      const rows = page.rows.map((row) => readRow(row, project.id));
      const stray = plausible && rows.find(({ date, isDated }) => isDated && !contains(plausible, date));
      if (window && stray) {
        throw new ApiError(
          `The service ignored the date filter: asked for ${describe(window)}, it listed an event of ` +
            `${iso(stray.date)}. Check that --base-url is the API and that no proxy drops the query.`,
        );
      }
      yield { ...page, rows };
    }
  }
}

/** A row without a readable date may belong to any window that lists it. */
const belongs = (row: Listed, window: Interval): boolean => !row.isDated || contains(window, row.date);
const describe = ({ from, to }: Interval): string => `${iso(from)} to ${iso(to)}`;

function readRow(given: unknown, projectId: string): Listed {
  const row = withIsoDate(given);
  const summary = readSummary(row, projectId);
  const date = summary ? summary.dateAdded : dateAdded(row);
  const id = summary?.id ?? `invalid-${hash("sha256", JSON.stringify(given) ?? "").slice(0, 16)}`;
  return { id, date: date ?? NO_DATE, isDated: date !== null, summary };
}

/** Reads epoch seconds and milliseconds, from 2001 on. */
function withIsoDate(row: unknown): unknown {
  const digits = isObject(row) ? /^(\d{10})(\d{3}|\.\d+)?$/.exec(String(row.date_added)) : null;
  if (!isObject(row) || !digits) return row;
  const milliseconds = (digits[2] ?? "").replace(".", "").padEnd(3, "0").slice(0, 3);
  return { ...row, date_added: iso(Number(digits[1] + milliseconds)) };
}

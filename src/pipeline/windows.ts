import { type Interval, overlaps } from "../state/intervals.js";
import { floorSecond, SECOND_MS } from "../time.js";

const TARGET_PAGES = 3;
/** No detail is fetched until a window is whole, so the first should take one request. */
const OPENING_PAGES = 0.9;
const MAX_PAGES = 8;
const MAX_GROWTH = 8;
/** One busy second with two clear ones on each side. */
const NARROWEST_MS = 5 * SECOND_MS;

/** Cuts a range into windows of a few pages each, newest first, from what the listings show of its density. */
export class Windows {
  #end: number;
  #widthMs = Infinity;
  /** Whether the width comes from a measured density, or is a guess that one page should settle. */
  #measured = false;
  readonly #busy: Interval[] = [];

  constructor(
    private readonly range: Interval,
    private readonly maxWindowMs: number,
    /** How many pages to read of the whole range before cutting it. */
    private firstPages = 1,
  ) {
    this.#end = range.to;
  }

  /** The window to list now, or undefined at the end. */
  get current(): Interval | undefined {
    const to = this.#end;
    if (to <= this.range.from) return undefined;
    const busy = this.#busy.find((interval) => interval.from < to && to <= interval.to);
    const widthMs = Math.min(this.maxWindowMs, Math.max(NARROWEST_MS, this.#widthMs));
    const stops = this.#busy.filter((interval) => interval.to < to).map((interval) => interval.to);
    return { from: Math.max(this.range.from, ...(busy ? [busy.from] : [to - widthMs, ...stops])), to };
  }

  /** How many rows to read before giving up on the window and narrowing it. */
  rowLimit(window: Interval, pageRows: number): number {
    if (window.to - window.from <= NARROWEST_MS) return Infinity;
    return this.#measured ? MAX_PAGES * pageRows : this.firstPages * pageRows;
  }

  finish(window: Interval, rows: number, pageRows: number): void {
    const widthMs = window.to - window.from;
    const growth = (TARGET_PAGES * pageRows) / rows;
    const wasBusy = this.#busy.some((interval) => overlaps(interval, window));
    this.#end = window.from;
    this.#measured = !wasBusy && growth <= MAX_GROWTH;
    this.#widthMs = wasBusy ? Infinity : floorSecond(widthMs * Math.min(MAX_GROWTH, growth));
  }

  /** `dates` are those of the rows read, in the service's order. */
  narrow(window: Interval, dates: number[], pageRows: number): void {
    const widthMs = window.to - window.from;
    const busy = busyWindow(dates);
    this.firstPages = 1;
    if (busy && overlaps(busy, window)) {
      this.#busy.push(busy);
      this.#measured = false;
    } else if (dates.every((date, index) => date <= (dates[index - 1] ?? date))) {
      // Newest first: the rows read are the very ones that the next window starts with.
      const [newest = window.to, oldest = window.from] = [dates[0], dates.at(-1)];
      const pages = this.#measured ? TARGET_PAGES : OPENING_PAGES;
      const reachMs = window.to - newest + ((newest - oldest) * pages * pageRows) / dates.length;
      this.#widthMs = floorSecond(this.#measured ? Math.min(reachMs, widthMs / 2) : reachMs);
      this.#measured = true;
    } else {
      this.#widthMs = floorSecond(widthMs / 4);
      this.#measured = false;
    }
  }
}

/** The window around a second that holds nearly all the rows. Its neighbours' wider queries stay clear of it. */
function busyWindow(dates: number[]): Interval | undefined {
  const seconds = dates.map(floorSecond).sort((a, b) => a - b);
  const median = seconds[seconds.length >> 1];
  if (median === undefined || seconds.filter((second) => second === median).length < 0.8 * seconds.length)
    return undefined;
  return { from: median - 2 * SECOND_MS, to: median + 3 * SECOND_MS };
}

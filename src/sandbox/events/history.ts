import { EVENT_TYPE_NAMES } from "../../findings/event-types.js";
import type { JsonObject } from "../../json.js";
import { DAY_MS, floorSecond } from "../../time.js";
import type { SummaryRow } from "../data/invent.js";
import { inventSummary, type SandboxProject } from "../data/recipes.js";
import { guid, guidIndex, mix, UINT32_RANGE } from "../random.js";
import type { Switches } from "../switches.js";

/** Epoch milliseconds, a Date or an ISO 8601 text. */
export type Time = number | Date | string;

export function epochMs(time: Time): number {
  const ms = new Date(time).getTime();
  if (Number.isNaN(ms)) throw new RangeError(`${String(time)} is not a time.`);
  return ms;
}

/** Sorts after every date, and survives a trip through a cursor. */
export const UNDATED = Number.MAX_SAFE_INTEGER;

/** Where an event stands in an ascending listing. */
export interface Position {
  /** Epoch milliseconds, perhaps finer than the date shown; or UNDATED. */
  storedAt: number;
  /** Breaks ties. Never negative. */
  serial: number;
}

export interface StoredEvent extends Position {
  summary: SummaryRow;
  /** Served in place of an invented detail. */
  detail?: JsonObject;
  /** The summary was given, so it is served whatever the dialect. */
  verbatim?: boolean;
  /** Listed in place of the summary. */
  raw?: { row: unknown };
}

/** How many of the numbers from 0 to `length` - 1 pass a test that is true at first, and then false. */
export function countWhile(length: number, passes: (index: number) => boolean): number {
  let low = 0;
  let high = length;
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (passes(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

export const STREAM_START = Date.UTC(2025, 0, 1);
/** An id holds its serial number in 32 bits. This leaves room for those that are still to arrive. */
export const MAX_EVENTS = 1e9;

export interface HistoryOptions {
  /** How many there are, over all projects, spread from `from` up to `to`. Default 120, or no end with `everyMs`. */
  events?: number;
  /** Default: 20 days before `to`; with `everyMs`, the start of 2025. Equal to `to`, all fall in one second. */
  from?: Time;
  /** Exclusive. Default: a minute before the start. */
  to?: Time;
  /** One event in each such interval from `from` on, over all projects. They appear as the clock passes them. */
  everyMs?: number;
}

/** The events that take no memory: each is computed from the seed and its serial number. */
export class History {
  readonly #seed: number;
  readonly #switches: Switches;
  readonly #arriving: boolean;
  readonly #size: number;
  readonly #from: number;
  readonly #stepMs: number;

  constructor(seed: number, { events, from, to, everyMs }: HistoryOptions, switches: Switches, now: number) {
    this.#seed = seed;
    this.#switches = switches;
    this.#arriving = everyMs !== undefined;
    this.#size = events ?? (this.#arriving ? UINT32_RANGE : 120);
    const end = epochMs(to ?? now - 60_000);
    const start = epochMs(from ?? (this.#arriving ? STREAM_START : end - 20 * DAY_MS));
    // Shown dates are cut to the second, and must not fall before the start.
    const firstSecond = floorSecond(start + 999);
    this.#from = this.#arriving || firstSecond < end ? firstSecond : floorSecond(start);
    this.#stepMs = everyMs ?? Math.max(0, end - this.#from) / Math.max(1, this.#size);
  }

  /** How many events have arrived. */
  size(now: number): number {
    return this.#arriving ? countWhile(this.#size, (serial) => this.#exactTime(serial) <= now) : this.#size;
  }

  position(serial: number): Position {
    const time = this.#exactTime(serial);
    return { storedAt: this.#switches.fineDates ? time : floorSecond(time), serial };
  }

  event(serial: number, project: SandboxProject): StoredEvent {
    const { storedAt } = this.position(serial);
    // The first twelve are one of each type, so that even a short history has them all.
    const summary = inventSummary(guid(this.#seed, serial), project, storedAt, EVENT_TYPE_NAMES[serial]);
    return { storedAt, serial, summary };
  }

  serialOf(id: string, now: number): number | undefined {
    const serial = guidIndex(this.#seed, id);
    return serial !== undefined && serial < this.size(now) ? serial : undefined;
  }

  #exactTime(serial: number): number {
    const jitter = mix(~this.#seed, serial) / UINT32_RANGE;
    return this.#from + Math.floor((serial + jitter) * this.#stepMs);
  }
}

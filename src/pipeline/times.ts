import type { Clock } from "../runtime.js";
import { ceilSecond, floorSecond, MINUTE_MS } from "../time.js";

/** Clocks that differ by less than this are both taken to be right. */
export const CLOCK_TOLERANCE_MS = 5 * MINUTE_MS;

/**
 * The instants that bound one run. Either our clock or the service's may be wrong, so we list up to the later of the
 * two, and claim to be done only up to the earlier.
 */
export interface Times {
  /** The present, by the earlier clock. */
  now(): number;
  /** The start of the run, by the earlier clock. */
  startedAt: number;
  /** The end of what the run lists: its start, by the later clock. */
  listTo: number;
  /** Nothing from here on is marked covered, since events may still arrive late. */
  horizon: number;
  /** Nothing before here is touched. */
  floor: number;
}

/** `startedAt` is by our clock, and `offsetMs` is the service's clock minus ours. */
export function timesOf(clock: Clock, startedAt: number, offsetMs: number, lookbackMs: number): Omit<Times, "floor"> {
  const behindMs = Math.min(0, offsetMs);
  return {
    now: () => clock.now() + behindMs,
    startedAt: startedAt + behindMs,
    listTo: ceilSecond(startedAt + Math.max(0, offsetMs)),
    horizon: floorSecond(startedAt + behindMs - lookbackMs),
  };
}

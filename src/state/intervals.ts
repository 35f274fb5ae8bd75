import { z } from "zod";

export const intervalsSchema = z.array(z.object({ from: z.number(), to: z.number() }));

/** Half-open, in epoch milliseconds. */
export interface Interval {
  from: number;
  to: number;
}

/** The same instants as sorted intervals that neither touch nor are empty. */
export function union(intervals: Interval[]): Interval[] {
  const merged: Interval[] = [];
  for (const { from, to } of intervals.toSorted((a, b) => a.from - b.from)) {
    if (from >= to) continue;
    const last = merged.at(-1);
    if (last && from <= last.to) last.to = Math.max(last.to, to);
    else merged.push({ from, to });
  }
  return merged;
}

export function clip(intervals: Interval[], { from = -Infinity, to = Infinity }: Partial<Interval>): Interval[] {
  return union(intervals.map((interval) => ({ from: Math.max(interval.from, from), to: Math.min(interval.to, to) })));
}

export function subtract(intervals: Interval[], holes: Interval[]): Interval[] {
  return union(holes).reduce(
    (rest, hole) => [...clip(rest, { to: hole.from }), ...clip(rest, { from: hole.to })],
    union(intervals),
  );
}

/** How far the intervals reach from `start` without a break. */
export function reach(intervals: Interval[], start: number): number {
  return union(intervals).find((interval) => contains(interval, start))?.to ?? start;
}

export function contains(interval: Interval, time: number): boolean {
  return interval.from <= time && time < interval.to;
}

export function overlaps(a: Interval, b: Interval): boolean {
  return a.from < b.to && b.from < a.to;
}

/** The shortest interval that holds all these instants. */
export function spanOf(times: number[]): Interval {
  const span = { from: Infinity, to: -Infinity };
  for (const time of times) {
    span.from = Math.min(span.from, time);
    span.to = Math.max(span.to, time + 1);
  }
  return span;
}

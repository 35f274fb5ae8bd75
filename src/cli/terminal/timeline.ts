import type { ProjectStatus, Span } from "../../operations/status.js";

const WIDTH = 40;
// In order of precedence: the smallest gap must show.
const MARKS = { gaps: "░", covered: "█", lookback: "▒" } as const;
const KINDS = Object.keys(MARKS) as (keyof typeof MARKS)[];

export const LEGEND = `${MARKS.covered} covered  ${MARKS.lookback} lookback  ${MARKS.gaps} gap  · not asked for`;

type Coverage = Pick<ProjectStatus, keyof typeof MARKS>;

/** The earliest time that any project's timeline shows. */
export function startOf(projects: Coverage[], now: number): number {
  const spans = projects.flatMap((project) => KINDS.flatMap((kind) => project[kind]));
  return spans.reduce((start, { from }) => Math.min(start, Date.parse(from)), now);
}

/** One mark for each equal part of the time from `start` to `now`. */
export function timeline(project: Coverage, start: number, now: number): string {
  const step = (now - start) / WIDTH;
  const marks = Array.from({ length: WIDTH }, (_, index) => {
    const touches = ({ from, to }: Span): boolean =>
      Date.parse(from) < start + (index + 1) * step && Date.parse(to) > start + index * step;
    const kind = KINDS.find((kind) => project[kind].some(touches));
    return kind ? MARKS[kind] : "·";
  });
  return marks.join("");
}

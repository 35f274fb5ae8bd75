import { expect, test } from "vitest";
import { startOf, timeline } from "../../../src/cli/terminal/timeline.js";

const DAY = 86_400_000;
const span = (from: number, to: number) => ({
  from: new Date(from * DAY).toISOString(),
  to: new Date(to * DAY).toISOString(),
});

test("a timeline shows even a gap far shorter than one mark", () => {
  const project = { covered: [span(5, 10), span(10.001, 35)], gaps: [span(10, 10.001)], lookback: [span(35, 38)] };
  expect(timeline(project, 0, 40 * DAY)).toBe(`·····█████░${"█".repeat(24)}▒▒▒··`);
  expect(startOf([project], 40 * DAY)).toBe(5 * DAY);
});

import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { expectExit, openFeed } from "../support/job/feed.js";
import { addLargeLogs, IMAGE_NODE_OPTIONS } from "../support/job/large-logs.js";

const PEAK_MEMORY = fileURLToPath(new URL("../support/job/peak-memory-preload.cjs", import.meta.url));

// The benchmarks have the full numbers. These are enough to fill the heap, were they all held at once.
it.each([
  [64, 5],
  [24, 15],
])("%i stealer logs of %i MB in 8 projects fit a 256 MiB heap, and 512 MiB in all", async (count, megabytes) => {
  const { sandbox, run } = await openFeed({ projects: 8, events: 0 });
  addLargeLogs(sandbox, { count, megabytes });
  expect(IMAGE_NODE_OPTIONS).toContain("--max-old-space-size=256");
  const sync = await run("sync", { NODE_OPTIONS: `${IMAGE_NODE_OPTIONS} --require "${PEAK_MEMORY}"` });
  const result = expectExit(sync, 0);
  expect(sync.logs.at(-1).peakMib).toBeLessThan(512);
  expect(result).toMatchObject({ delivered: count, failed: 0, warnings: [] });
});

it("a detail above the size cap arrives as its summary, with a warning that names the cap", async () => {
  const { sandbox, place, complete } = await openFeed({ projects: 1, events: 0 });
  const [{ id }] = addLargeLogs(sandbox, { count: 1, megabytes: 20 });
  const result = await complete("sync");
  expect(await place.documents()).toMatchObject([{ event: { id }, nordstellar: { enriched: false } }]);
  expect(result).toMatchObject({ failed: 0, warnings: [expect.stringContaining("16 MiB")] });
  expect(result.warnings[0]).not.toContain("--page-size");
  expect(sandbox.counts.detail).toBe(1);
});

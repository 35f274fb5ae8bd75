import { cpSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { testClock } from "../support/job/clock.js";
import { DAY, expectExit, expectHolds, openFeed } from "../support/job/feed.js";

const FIXTURES = fileURLToPath(new URL("../fixtures/poisoned", import.meta.url));
const PROJECT = { id: "5b0c8a52-7f3e-4d19-9a64-2e1d7c0b3f85", name: "Poisoned" };
const WRITTEN_AT = Date.parse("2026-03-10T12:00:00Z");

/** A copy of the state, `days` after it was written. The service has 20 events, in the `span` days before `end`. */
async function openCopy(name, { days, span, end = WRITTEN_AT + days * DAY }) {
  const clock = testClock(WRITTEN_AT + days * DAY);
  const feed = await openFeed({ projects: 0, events: 0, clock });
  cpSync(join(FIXTURES, name), join(feed.place.url, "state"), { recursive: true });
  feed.sandbox.addProject(PROJECT);
  for (let n = 0; n < 20; n++) feed.sandbox.addEvent({ date: end - ((n + 0.5) / 20) * span * DAY });
  return feed;
}

it("a state that was begun a year ahead is loaded from --since", async () => {
  const { sandbox, place, complete } = await openCopy("begun-ahead", { days: 1, span: 20 });
  await complete("sync");
  await expectHolds(place, sandbox.summaries());
});

it("a state that one sync covered a year ahead shows its lag, and is listed again", async () => {
  const { sandbox, place, run, complete } = await openCopy("synced-ahead", { days: 10, span: 10 });
  expectExit(await run("status --max-lag 1h"), 1, "lag");
  await complete("sync");
  await expectHolds(place, sandbox.summaries());
  await complete("status --max-lag 1h");
});

it.each(["backfill", "backfill --from 2025-01-01"])("%s loads what one empty reply wrote off", async (line) => {
  // The month in which the state was written was listed by itself, and truthfully.
  const { sandbox, place, complete } = await openCopy("empty-reply", {
    days: 1,
    span: 400,
    end: Date.parse("2026-03-01"),
  });
  await complete(line);
  await expectHolds(place, sandbox.summaries());
});

it("a stored retention of 13 minutes fails check, hides nothing silently, and costs nothing once corrected", async () => {
  const { sandbox, place, run, complete } = await openCopy("short-retention", { days: 10, span: 20 });
  const { checks } = expectExit(await run("check"), 2, "configuration");
  expect(checks.filter(({ status }) => status !== "ok")).toMatchObject([
    { message: expect.stringMatching(/retention/) },
  ]);

  const sync = await run("sync");
  if (sync.code === 0) await expectHolds(place, sandbox.summaries());
  else expect(sync.result.message).toContain("retention");
  await complete("sync --retention 13mo");
  await expectHolds(place, sandbox.summaries());
});

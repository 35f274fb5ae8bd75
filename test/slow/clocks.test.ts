import { expect, it } from "vitest";
import { testClock } from "../support/job/clock.js";
import { DAY, expectExit, expectHolds, HOUR, openFeed } from "../support/job/feed.js";

const YEAR = 365 * DAY;

/** Lets ten days pass, in which 100 events arrive. */
function tenDaysPass(sandbox, clock) {
  for (let n = 0; n < 100; n++) sandbox.addEvent({ date: clock.now() + HOUR + n * 2 * HOUR });
  clock.advance(10 * DAY);
}

it.each([
  ["ahead", YEAR],
  ["behind", -YEAR],
])("a first sync whose clock is a year %s warns, and costs no finding", async (_, errorMs) => {
  const { sandbox, place, complete } = await openFeed({ events: 20 });
  const { warnings } = await complete("sync", testClock().env(errorMs));
  expect(await complete("sync")).toMatchObject({ failed: 0 });
  await expectHolds(place, sandbox.summaries());
  expect(warnings).toContainEqual(expect.stringMatching(/clock/i));
});

it.each([
  ["our clock", YEAR, 0],
  ["the service's clock", 0, YEAR],
])("after one sync with %s a year ahead, ten idle days show as lag and are caught up", async (_, ours, theirs) => {
  const clock = testClock();
  const { sandbox, place, run, complete } = await openFeed({ projects: 1, events: 0, clock });
  await complete("sync");
  sandbox.set({ clockSkewMs: theirs });
  await complete("sync", clock.env(ours));
  sandbox.set({ clockSkewMs: 0 });
  tenDaysPass(sandbox, clock);

  const { lag_seconds } = expectExit(await run("status --max-lag 1h"), 1, "lag");
  expect((lag_seconds * 1000) / DAY).toBeCloseTo(10, 1);
  await complete("sync");
  await expectHolds(place, sandbox.summaries());
  expect(await complete("status --max-lag 1h")).toMatchObject({ projects: [{ gaps: [] }] });
});

it("a clock that is always days behind still lists up to the service's time", async () => {
  const { sandbox, place, complete } = await openFeed({ events: 20 });
  await complete("sync", testClock().env(-5 * DAY));
  await expectHolds(place, sandbox.summaries());
});

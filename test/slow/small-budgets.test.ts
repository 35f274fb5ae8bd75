import { describe, expect, it } from "vitest";
import { daysAgo, expectExit, expectHolds, flip, idsIn, openFeed, repeat } from "../support/job/feed.js";

describe("a sync on 100 requests", () => {
  const SYNC = "sync --retries 0 --max-failed 1000";

  it("delivers a CRITICAL finding and a ransomware post before 500 LOW ones in 25 projects", async () => {
    const { sandbox, place, run } = await openFeed({ projects: 25, events: 0 });
    const add = (n, fields) =>
      sandbox.addEvent({ project: sandbox.projects[n % 25].id, risk_level: "LOW", ...fields }).id;
    for (let n = 0; n < 500; n++) add(n, { type: "COMBO_LIST", date: daysAgo(0.1 + n / 250) });
    const urgent = [
      add(24, { type: "MALWARE_INFECTION", risk_level: "CRITICAL", date: daysAgo(1.5) }),
      add(12, { type: "DARK_WEB_RANSOMWARE_POST", date: daysAgo(1.5) }),
    ];
    expectExit(await run("sync --max-requests 100"), 69, "budget");
    expect(await idsIn(place)).toEqual(expect.arrayContaining(urgent));
  });

  it("delivers a new finding although 600 failures are due, and retries some although new ones abound", async () => {
    const { sandbox, place, run } = await openFeed({ events: 600, to: daysAgo(4) });
    const queued = sandbox.summaries().map(({ id }) => id);
    sandbox.set({ failingEvents: queued, failingStatus: 404 });
    expect((await run(SYNC)).result).toMatchObject({ failed: 600 });

    const { id } = sandbox.addEvent({ date: daysAgo(0.01), type: "COMBO_LIST", risk_level: "LOW" });
    await run(`${SYNC} --max-requests 100`);
    expect(await idsIn(place)).toEqual([id]);

    sandbox.set({ failingEvents: [] });
    for (let n = 0; n < 150; n++) sandbox.addEvent({ date: daysAgo(1 + n / 1000) });
    expectExit(await run(`${SYNC} --max-requests 100`), 69, "budget");
    const delivered = await idsIn(place);
    const retried = delivered.filter((id) => queued.includes(id)).length;
    expect(retried).toBeGreaterThan(0);
    expect(retried).toBeLessThan(delivered.length / 2);
  });
});

describe("runs of reconcile on 10 requests finish", () => {
  it("90 days of 10 projects", async () => {
    const feed = await openFeed({ projects: 10, events: 30, from: daysAgo(85) });
    const { sandbox, place, complete } = feed;
    await complete("backfill --from 90d");
    const changed = [0, 29].map((n) => flip(sandbox, sandbox.summaries()[n]));
    await repeat(feed, "reconcile --from 90d --max-requests 10", "budget", 8);
    await expectHolds(place, sandbox.summaries(), changed);
  });

  it.each(["asc", "desc"])("--undated, in a listing of 16 pages (%s)", async (order) => {
    const feed = await openFeed({ projects: 1, events: 150, from: daysAgo(200), switches: { order } });
    const { sandbox, place, complete } = feed;
    await complete("backfill");
    for (let n = 0; n < 2; n++) sandbox.addEvent({ date: null });
    await repeat(feed, "reconcile --from 1d --undated --page-size 10 --max-requests 10", "budget", 8);
    await expectHolds(place, sandbox.summaries());
  });
});

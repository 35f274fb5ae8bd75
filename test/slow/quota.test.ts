import { describe, expect, it } from "vitest";
import { daysAgo, expectExit, expectHolds, HOUR, openFeed } from "../support/job/feed.js";

describe("--sync-every", () => {
  it("fails check when the schedule outruns the quota, and names an interval that passes", async () => {
    const { run, complete } = await openFeed({ projects: 10, events: 0, switches: { quota: { limit: 10_000 } } });
    const { checks } = expectExit(await run("check --sync-every 5m"), 2, "configuration");
    const failed = checks.filter(({ status }) => status !== "ok");
    expect(failed).toMatchObject([{ message: expect.stringContaining("quota") }]);
    const interval = failed[0].message.match(/\b(\d+[mhd])+\b/g).at(-1);
    await complete(`check --sync-every ${interval}`);
  });

  it.each(["backfill", "reconcile"])("makes %s leave what sync needs, and say when it can go on", async (command) => {
    const quota = { limit: 500, windowMs: 10 * HOUR };
    const { sandbox, run } = await openFeed({ events: 500, switches: { quota } });
    const { delivered, retry_at } = expectExit(await run(`${command} --from 30d --sync-every 10m`), 69, "quota");
    // At least 59 more syncs, each of which lists the projects and then each of the two.
    expect(quota.limit - sandbox.counts.total).toBeGreaterThanOrEqual(59 * 3);
    expect(delivered).toBeGreaterThan(0);
    expect((Date.parse(retry_at) - Date.now()) / HOUR).toBeCloseTo(10, 0);
  });
});

describe("events resolve and reopen", () => {
  it("--deliver brings findings of any age into the sinks, at three requests or fewer for each", async () => {
    const { sandbox, place, run, complete } = await openFeed({ events: 0 });
    const add = (type, date, project = 0) => sandbox.addEvent({ type, date, project: sandbox.projects[project].id }).id;
    const ids = [
      add("MALWARE_INFECTION", daysAgo(1)),
      add("DATA_BREACH", daysAgo(700), 1),
      // Its detail has no date.
      add("ATTACK_SURFACE_DNS_VULNERABILITY", daysAgo(400)),
    ];
    add("COMBO_LIST", daysAgo(400));
    await complete("backfill");

    sandbox.resetCounts();
    const resolve = await run(`events resolve ${ids.join(" ")} --deliver`);
    expect(resolve.code, resolve.stderr).toBe(0);
    expect(sandbox.counts.total).toBeLessThanOrEqual(3 * ids.length);
    expect(sandbox.summaries().filter(({ is_resolved }) => is_resolved)).toHaveLength(3);
    await expectHolds(place, sandbox.summaries(), ids);

    sandbox.resetCounts();
    const reopen = await run(`events reopen ${ids[1]} --deliver`);
    expect(reopen.code, reopen.stderr).toBe(0);
    expect(sandbox.counts.total).toBeLessThanOrEqual(3);
    await expectHolds(place, sandbox.summaries(), [...ids, ids[1]]);
    expect(await complete("reconcile")).toMatchObject({ delivered: 0, unchanged: 4 });
  });

  it("may spend the reserve, and without --deliver say that the sinks are not yet updated", async () => {
    const { sandbox, run } = await openFeed({ events: 60, switches: { quota: { limit: 50 } } });
    expectExit(await run("backfill --from 30d"), 69, "quota");
    const ids = sandbox.summaries().map(({ id }) => id);
    const resolve = await run(`events resolve ${ids.slice(0, 3).join(" ")}`);
    expect([resolve.code, sandbox.counts.resolve], resolve.stderr).toEqual([0, 3]);
    expect(resolve.stdout + resolve.stderr).toContain("--deliver");
  });
});

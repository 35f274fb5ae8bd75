import { setTimeout } from "node:timers/promises";
import { expect, it } from "vitest";
import { Dice } from "../../../src/sandbox/random.js";
import { monthStart } from "../../../src/state/partition.js";
import { daysAgo, expectExit, expectHolds, expectPaidOnce, flip, holdDetails, openFeed } from "./feed.js";
import { trap } from "./trap.js";

const BATCH_WRITE = "(/events/|/_bulk)";
const EVENTS = 240;

/**
 * The ranges of points at which the runs are killed, in turn. A kill at a batch's own write is certain to leave it
 * pending. Those go deeper each time, from before the first document, since the others cannot be relied on to get
 * anywhere: on a busy machine the renewals of leases use up their points.
 */
const KILLS = [
  [1, 1, BATCH_WRITE],
  [1, 60],
  [7, 12, BATCH_WRITE],
  [1, 60],
  [13, 18, BATCH_WRITE],
  [1, 60],
  [19, 24, BATCH_WRITE],
  [1, 60],
];

/** One project and one month, whatever today is. */
const ONE_PARTITION = { projects: 1, from: "2025-03-02", to: "2025-03-20" };
const MARCH = "backfill --from 2025-03-01 --to 2025-04-01";

/** Guarantees 1 to 4 under signals and overlapping runs, with the documents and the state in one kind of place. */
export function testInterruptions(makePlace) {
  const pendingBatches = async ({ complete }) =>
    (await complete("status")).projects.reduce((sum, project) => sum + project.pending_batches, 0);

  it.each([1, 2])("delivers each revision once through SIGKILL at random points (seed %i)", async (seed) => {
    const feed = await openFeed({ seed, events: EVENTS, from: daysAgo(40) }, makePlace);
    const { sandbox, place, run, complete } = feed;
    const sync = "sync --since 41d --lookback 41d --batch-size 4 --lease-ttl 200ms";
    const dice = new Dice(seed);
    const changed = [];
    const seen = { counts: new Set(), pending: 0 };
    for (const [first, last, pattern] of KILLS) {
      const killed = await run(sync, trap("SIGKILL", dice.int(first, last), pattern));
      expect(killed, killed.stderr).toMatchObject({ signal: "SIGKILL", stdout: "" });
      const ids = new Set((await place.documents()).map(({ event }) => event.id));
      expect(ids.size).toBeLessThan(EVENTS);
      seen.counts.add(ids.size);
      if (pattern) seen.pending += Math.sign(await pendingBatches(feed));
      const delivered = sandbox.summaries().filter(({ id }) => ids.has(id) && !changed.includes(id));
      if (delivered.length > 0) changed.push(flip(sandbox, dice.pick(delivered)));
    }
    expect(seen.pending).toBe(KILLS.length / 2);
    expect(seen.counts.size).toBeGreaterThan(1);
    expect(changed).not.toEqual([]);

    await complete(sync);
    await expectHolds(place, sandbox.summaries(), changed);
    expect(await pendingBatches(feed)).toBe(0);
    expect(await complete("verify")).toMatchObject({ checked: EVENTS });
  });

  it("lets three runs at once share the work, and pay for each detail once", async () => {
    const { sandbox, place, start } = await openFeed({ events: 90, from: daysAgo(40) }, makePlace);
    const { release } = holdDetails(sandbox, 10);
    const runs = ["sync --since 41d", "sync --since 41d", "backfill --from 41d"].map((line) =>
      start(`${line} --batch-size 10 --request-timeout 3m`),
    );
    await Promise.any(runs.map(({ waitFor }) => waitFor(/Another run holds/)));
    release();
    const results = await Promise.all(runs.map(async ({ done }) => expectExit(await done, 0)));
    expect(results.reduce((sum, { delivered }) => sum + delivered, 0)).toBe(90);
    await expectHolds(place, sandbox.summaries());
    expectPaidOnce(sandbox);
  });

  it.each([
    ["before it writes a batch", 2, `before .*${BATCH_WRITE}`],
    ["after it wrote a batch", 2, `after .*${BATCH_WRITE}`],
    ["before it writes a checkpoint", 3, "before .*checkpoints"],
  ])("takes over from a run that is paused %s, which does no harm when it wakes", async (_, nth, pattern) => {
    const { sandbox, place, start, complete } = await openFeed({ ...ONE_PARTITION, events: 30 }, makePlace);
    const paused = start(`${MARCH} --batch-size 5 --lease-ttl 500ms`, trap("SIGSTOP", nth, pattern));
    await paused.waitFor(/Trapped/);
    expect((await complete(MARCH)).delivered).toBeGreaterThan(0);
    // What the paused run holds in memory is now out of date.
    const changed = sandbox.summaries().map((summary) => flip(sandbox, summary));
    expect(await complete("reconcile")).toMatchObject({ updated: 30 });

    paused.child.kill("SIGCONT");
    expect(expectExit(await paused.done, 75, "busy").message).toContain("took over");
    await expectHolds(place, sandbox.summaries(), changed);
    expect(await complete("verify")).toMatchObject({ checked: 30 });
    expect(await complete("reconcile")).toMatchObject({ delivered: 0, unchanged: 30 });
  });

  it.each(["SIGTERM", "SIGINT"] as const)("stops cleanly on %s, and keeps what it fetched", async (signal) => {
    const { sandbox, place, start, complete } = await openFeed({ events: 60 }, makePlace);
    const { reached, release } = holdDetails(sandbox, 20);
    const { child, waitFor, done } = start("sync");
    await reached;
    child.kill(signal);
    await waitFor(/Stopping/);
    release();
    const { status, delivered } = expectExit(await done, 75, "signal");
    expect([status, delivered]).toEqual(["incomplete", sandbox.counts.detail]);
    expect(delivered).toBeLessThan(60);
    await expectHolds(
      place,
      sandbox.summaries().filter(({ id }) => sandbox.detailCounts.has(id)),
    );

    expect(await complete("sync")).toMatchObject({ delivered: 60 - delivered });
    await expectHolds(place, sandbox.summaries());
    expectPaidOnce(sandbox);
  });

  it("splits a backfill between shards that run at once", async () => {
    const history = { events: 72, from: "2025-01-01", to: "2025-07-01" };
    const { sandbox, place, complete } = await openFeed(history, makePlace);
    const shards = await Promise.all([0, 1, 2].map((index) => complete(`backfill --to 2025-07-01 --shard ${index}/3`)));
    const shares = shards.map(({ delivered }) => delivered);
    expect(Math.min(...shares)).toBeGreaterThan(0);
    expect(shares[0] + shares[1] + shares[2]).toBe(72);
    await expectHolds(place, sandbox.summaries());
    expectPaidOnce(sandbox);
    expect(await complete("backfill --to 2025-07-01")).toMatchObject({ delivered: 0, requests: 1 });
  });

  it("delivers today's finding as an alert during a long backfill of this month", async () => {
    const first = monthStart(Date.now());
    const history = { projects: 1, events: 200, from: first, to: first };
    const { sandbox, place, start, complete } = await openFeed(history, makePlace);
    // The backfill has the API key, and gets a detail a second until the sync has ended.
    const fetching = new Promise<void>((resolve) => {
      sandbox.beforeRequest(({ kind, headers }) => {
        if (kind !== "detail" || !headers["x-api-key"]) return undefined;
        resolve();
        return setTimeout(1000);
      });
    });
    const withKey = { BREACHPIPE_TOKEN: "", BREACHPIPE_API_KEY: sandbox.apiKey };
    const backfill = start(`backfill --from ${new Date(first).toISOString()} --concurrency 1 --batch-size 20`, withKey);
    await fetching;
    const { id, date_added } = sandbox.addEvent({ type: "MALWARE_INFECTION", is_resolved: false });

    expect(await complete(`sync --since ${date_added}`)).toMatchObject({ delivered: 1 });
    expect(backfill.child.exitCode).toBeNull();
    expect(sandbox.counts.detail).toBeLessThan(200);
    sandbox.beforeRequest();
    expectExit(await backfill.done, 0);
    expect((await place.documents()).find(({ event }) => event.id === id).event.kind).toBe("alert");
    await expectHolds(place, sandbox.summaries());
    expectPaidOnce(sandbox);
  });
}

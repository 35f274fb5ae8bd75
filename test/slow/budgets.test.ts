import { expect, it } from "vitest";
import { daysAgo, expectExit, expectHolds, expectPaidOnce, openFeed, repeat } from "../support/job/feed.js";
import { trap } from "../support/job/trap.js";

it.each(["sync", "backfill"])("repeated runs of %s finish 300 events on a quota of 60 requests", async (command) => {
  const feed = await openFeed({ events: 300, switches: { quota: { limit: 60 } } });
  const results = await repeat(feed, command, "quota", 10);
  expect(results[0]).toMatchObject({ status: "incomplete", retry_at: expect.any(String) });
  // A backfill leaves a tenth for sync.
  expect(Math.max(...results.map(({ requests }) => requests))).toBe(command === "sync" ? 60 : 54);
  await expectHolds(feed.place, feed.sandbox.summaries());
  expectPaidOnce(feed.sandbox);
});

it("runs finish a pending batch that is larger than their budget", async () => {
  const feed = await openFeed({ projects: 1, events: 100, from: "2025-03-02", to: "2025-03-20" });
  const { sandbox, place, complete } = feed;
  const backfill = "backfill --from 2025-03-01 --to 2025-04-01 --lease-ttl 200ms";
  // Killed between the intent and the object, so that only the API has the details.
  const killed = await feed.run(backfill, trap("SIGKILL", 1, "before .*/events/"));
  expect(killed.signal).toBe("SIGKILL");
  expect(sandbox.counts.detail).toBeGreaterThan(30);
  expect((await complete("status")).projects).toMatchObject([{ pending_batches: 1, events: 0 }]);

  sandbox.resetCounts();
  const limited = `${backfill} --max-requests 30`;
  expect(expectExit(await feed.run(limited), 69, "budget")).toMatchObject({ requests: 30, delivered: 28 });
  // One listing, so that the batch cannot starve new findings.
  expect(sandbox.counts).toMatchObject({ projects: 1, events: 1, detail: 28 });
  await repeat(feed, limited, "budget", 5);
  await expectHolds(place, sandbox.summaries());
  expectPaidOnce(sandbox);
});

it("a sync of more projects than it has requests reaches them all in turn", async () => {
  const feed = await openFeed({ projects: 12, events: 24, from: daysAgo(0.02), switches: { quota: { limit: 10 } } });
  const { sandbox, place, run } = feed;
  // Every sync lists the lookback of every project, so none of these can be complete.
  for (let runs = 0; (await place.documents()).length < 24; runs++) {
    expect(runs).toBeLessThan(8);
    sandbox.refillQuota();
    expectExit(await run("sync --since 1h"), 69, "quota");
  }
  await expectHolds(place, sandbox.summaries());
  expectPaidOnce(sandbox);
});

it("one forbidden project does not stop the others, and catches up once it is allowed", async () => {
  const { sandbox, place, run, complete } = await openFeed({ projects: 3, events: 30 });
  const [{ id }] = sandbox.projects;
  sandbox.set({ forbiddenProjects: [id], quota: { limit: 10_000 } });
  const { projects, message } = expectExit(await run("sync"), 1, "project");
  expect(message).toContain(id);
  expect(projects.filter(({ error }) => error)).toMatchObject([{ id, error: expect.stringContaining("403") }]);
  await expectHolds(
    place,
    sandbox.summaries().filter(({ project_id }) => project_id !== id),
  );

  sandbox.set({ forbiddenProjects: [] });
  await complete("sync");
  await expectHolds(place, sandbox.summaries());
  expectPaidOnce(sandbox);
});

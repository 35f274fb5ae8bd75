import { describe, expect, it } from "vitest";
import { DIALECT_NAMES } from "../../src/sandbox/switches.js";
import { monthStart } from "../../src/state/partition.js";
import {
  DAY,
  daysAgo,
  expectExit,
  expectHolds,
  expectPaidOnce,
  flip,
  newestOf,
  openFeed,
} from "../support/job/feed.js";

const sorted = (ids) => [...ids].sort();

describe("the output equals the source", () => {
  it.each(DIALECT_NAMES)("in the %s dialect, as the source changes", async (dialect) => {
    const { sandbox, place, complete } = await openFeed({ dialect, events: 60, from: daysAgo(40), logRequests: true });
    const since = Math.floor(daysAgo(45) / DAY) * DAY;
    const sync = `sync --since ${new Date(since).toISOString()} --page-size 40 --max-window 5d`;
    const add = (date, more = {}) => sandbox.addEvent({ date, ...more });
    const month = monthStart(daysAgo(4));
    const edges = [month, month - 5 * DAY];
    for (const edge of edges) for (const ms of [-1000, -1, 0, 1, 999]) add(edge + ms);
    // Too dense for one window, and with an event in each second wherever it is cut.
    for (let second = 0; second < 150; second++) add(since + DAY + second * 1000 + (second % 2) * 999);
    add(since);
    const early = add(since - 1);
    const burst = Math.floor(daysAgo(2) / 1000) * 1000;
    const recent = Array.from({ length: 100 }, (_, n) => add(burst + n));
    const inRange = () => sandbox.summaries().filter(({ id }) => id !== early.id);

    expect(await complete(sync)).toMatchObject({ delivered: inRange().length, failed: 0 });
    await expectHolds(place, inRange());
    // A query starts a second before its window.
    const starts = sandbox.requests.map(({ query }) => Date.parse(query["date-added-from"]) + 1000);
    expect(starts).toEqual(expect.arrayContaining([...edges, since]));

    add(daysAgo(2.5));
    add(burst);
    const changed = [flip(sandbox, recent[0]), sandbox.changeEvent(recent[1].id, { tags: ["retagged"] }).id];
    sandbox.changeEvent(recent[2].id, {});
    add(daysAgo(30), { project: sandbox.addProject().id });
    sandbox.resetCounts();
    expect(await complete(sync)).toMatchObject({ delivered: 5, updated: 2, failed: 0 });
    await expectHolds(place, inRange(), changed);
    expect(sandbox.counts.detail).toBe(5);
  });

  it.each(["openapi", "ascending", "cursor"])("when a row is removed between pages (%s)", async (dialect) => {
    const second = daysAgo(10);
    const history = { projects: 1, events: 100, from: second, to: second };
    const { sandbox, place, complete } = await openFeed({ dialect, ...history });
    const source = sandbox.summaries();
    const listed = dialect === "ascending" ? [...source] : source.toReversed();
    const removed = [];
    // Rows that were listed and fetched already: each removal pulls an unseen row on to an earlier page.
    sandbox.beforeRequest(async ({ kind, query }) => {
      // A wider window is given up and listed again, whatever happens to its rows.
      const isNarrowest = Date.parse(query["date-added-to"]) - Date.parse(query["date-added-from"]) < 10_000;
      const isLaterPage = Number(query.offset) > 0 || query.cursor;
      if (kind !== "events" || !isNarrowest || !isLaterPage || removed.length >= 4) return;
      const rows = listed.splice(0, 2);
      const areFetched = () => rows.every(({ id }) => sandbox.detailCounts.has(id));
      await expect.poll(areFetched, { timeout: 60_000 }).toBe(true);
      for (const { id } of rows) sandbox.removeEvent(id);
      removed.push(...rows);
    });
    expect(await complete("sync --page-size 20")).toMatchObject({ delivered: 100, failed: 0 });
    expect(removed).toHaveLength(4);
    await expectHolds(place, source);
  });

  it("with 5,000 events in one second, whose order is unstable", async () => {
    const second = daysAgo(10);
    const history = { projects: 1, events: 5000, from: second, to: second };
    const { sandbox, place, complete } = await openFeed({ dialect: "unstable-ties", ...history });
    expect(await complete("sync")).toMatchObject({ delivered: 5000 });
    await expectHolds(place, sandbox.summaries());
    expectPaidOnce(sandbox);
  });

  it("in every detail, with --secrets keep, but for cards", async () => {
    const { sandbox, place, complete } = await openFeed({ events: 60 });
    await complete("sync --secrets keep");
    const documents = newestOf(await place.documents());
    expect(documents).toHaveLength(60);
    for (const { event, nordstellar } of documents) {
      expect({ ...nordstellar.detail, credit_cards: [] }).toEqual({ ...sandbox.detail(event.id), credit_cards: [] });
    }
  });

  it("through errors, cut connections, broken replies and a 429", async () => {
    const faults = { errorRate: 0.05, resetRate: 0.05, truncateRate: 0.05 };
    const { sandbox, place, complete } = await openFeed({ events: 80, switches: faults });
    sandbox.beforeRequest(() =>
      sandbox.counts.total === 30 ? { status: 429, headers: { "retry-after": "1" } } : undefined,
    );
    expect(await complete("sync --retries 20")).toMatchObject({ failed: 0, throttled: 1 });
    await expectHolds(place, sandbox.summaries());
    expect(sandbox.counts.detail).toBeGreaterThan(80);
  });

  it.each([
    ["in its headers", "date", "sync"],
    ["in --rate-limit", "none", "sync --rate-limit 20/s"],
  ])("under a rate limit that is given %s", async (_, headers, line) => {
    const { sandbox, place, complete } = await openFeed({
      events: 50,
      switches: { rateLimit: { limit: 20, headers } },
    });
    expect(await complete(`${line} --retries 0`)).toMatchObject({ failed: 0 });
    await expectHolds(place, sandbox.summaries());
  });
});

describe("a bad record", () => {
  it("is skipped, logged and queued, and the next run tries it again", async () => {
    const { sandbox, place, run, complete } = await openFeed({ events: 20 });
    const [{ id }, ...others] = sandbox.summaries();
    sandbox.set({ failingEvents: [id] });
    sandbox.addRow({ id: "../../user", date_added: new Date(daysAgo(5)).toISOString() }, { date: daysAgo(5) });
    const first = await run("sync --retries 0");
    expect(expectExit(first, 0)).toMatchObject({ delivered: 19, failed: 2 });
    expect(first.logs).toContainEqual(
      expect.objectContaining({ level: "warn", event: id, instance: expect.any(String) }),
    );
    expect(sorted((await run("failures list")).lines.map(({ status }) => status))).toEqual(["failed", "parked"]);
    expect(sandbox.counts.other + sandbox.counts.admin).toBe(0);
    await expectHolds(place, others);

    sandbox.set({ failingEvents: [] });
    expect(await complete("sync")).toMatchObject({ delivered: 1, failed: 0 });
    await expectHolds(place, sandbox.summaries());
  });

  it("fails the run under --max-failed 0, and the rest is still delivered", async () => {
    const { sandbox, run } = await openFeed({ events: 20 });
    sandbox.set({ failingEvents: [sandbox.summaries()[0].id] });
    expect(expectExit(await run("sync --retries 0 --max-failed 0"), 1, "items")).toMatchObject({ delivered: 19 });
  });

  it("of an unknown type is delivered as its summary alone", async () => {
    const { sandbox, place, complete } = await openFeed({ events: 0 });
    const { id } = sandbox.addEvent({ type: "ADDED_NEXT_YEAR", date: daysAgo(1) });
    await complete("sync");
    expect(await place.documents()).toMatchObject([{ event: { id, kind: "event" }, nordstellar: { enriched: false } }]);
    expect(sandbox.counts.detail).toBe(0);
  });
});

import { describe, expect, it } from "vitest";
import { daysAgo, expectExit, expectHolds, flip, idsIn, openFeed } from "../support/job/feed.js";

it.each(["backfill", "backfill --from 400d"])("%s is not misled by an empty first listing", async (line) => {
  const { sandbox, place, complete } = await openFeed({ projects: 1, events: 200, from: daysAgo(300) });
  sandbox.beforeRequest(({ kind }) =>
    kind === "events" && sandbox.counts.events === 1 ? { status: 200, body: { items: [], next: null } } : undefined,
  );
  await complete(line);
  await expectHolds(place, sandbox.summaries());
});

describe("a detail that answers 200", () => {
  it("is queued when it is empty, of another type or of another project, and is healed later", async () => {
    const { sandbox, place, run, complete } = await openFeed({ events: 0 });
    const add = (type, project = sandbox.projects[0].id) => sandbox.addEvent({ type, project, date: daysAgo(9) }).id;
    const [foreign, breach] = [add("COMBO_LIST", sandbox.projects[1].id), add("DATA_BREACH")];
    const [empty, mistyped, misplaced] = [add("COMBO_LIST"), add("COMBO_LIST"), add("COMBO_LIST")];
    const lies = {
      [empty]: {},
      [mistyped]: { ...sandbox.detail(breach), id: mistyped },
      [misplaced]: sandbox.detail(foreign),
    };
    sandbox.beforeRequest(({ id }) => lies[id] && { status: 200, body: lies[id] });
    expect(await complete("sync --retries 0")).toMatchObject({ delivered: 2, failed: 3 });
    expect((await run("failures list")).lines.map(({ id }) => id).sort()).toEqual(Object.keys(lies).sort());

    sandbox.beforeRequest();
    await complete("sync");
    await expectHolds(place, sandbox.summaries());
  });

  it("is delivered with a warning when only its id differs", async () => {
    const { sandbox, place, run } = await openFeed({ events: 1 });
    const [{ id }] = sandbox.summaries();
    const body = { ...sandbox.detail(id), id: "0a1b2c3d-0000-4000-8000-000000000001" };
    sandbox.beforeRequest(({ kind }) => (kind === "detail" ? { status: 200, body } : undefined));
    const sync = await run("sync");
    expectExit(sync, 0);
    expect(await place.documents()).toMatchObject([{ event: { id }, nordstellar: { enriched: true } }]);
    expect(sync.logs).toContainEqual(
      expect.objectContaining({ level: "warn", msg: expect.stringMatching(/\bids?\b/) }),
    );
  });
});

describe("a row in a dated listing", () => {
  /** Adds an event that is filtered by its true date, and shows another. */
  function addShowing(sandbox, show) {
    const date = Math.floor(daysAgo(1) / 1000) * 1000;
    const summary = sandbox.addEvent({ date, type: "COMBO_LIST" });
    sandbox.removeEvent(summary.id);
    return sandbox.addEvent({ date, summary: { ...summary, date_added: show(date) } }).id;
  }

  it("is delivered once when its date is in epoch seconds", async () => {
    const { sandbox, place, complete } = await openFeed({ events: 0 });
    const ids = [addShowing(sandbox, (ms) => ms / 1000), addShowing(sandbox, (ms) => String(ms / 1000))];
    for (const delivered of [2, 0]) expect(await complete("sync")).toMatchObject({ delivered, failed: 0 });
    expect((await idsIn(place)).sort()).toEqual(ids.sort());
  });

  it("is delivered or queued, once, when its date is unreadable", async () => {
    const { sandbox, place, run, complete } = await openFeed({ events: 0 });
    const ids = ["last Tuesday", null, {}].map((date) => addShowing(sandbox, () => date));
    await complete("sync");
    await complete("sync");
    const queued = (await run("failures list")).lines.map(({ id }) => id);
    expect([...(await idsIn(place)), ...queued].sort()).toEqual(ids.sort());
  });

  it("is delivered, queued or fails its project when its date is far from what was asked for", async () => {
    const { sandbox, place, run } = await openFeed({ projects: 1, events: 0 });
    const id = addShowing(sandbox, () => "2099-01-01T00:00:00Z");
    const sync = await run("sync");
    if (sync.code !== 0) expect(expectExit(sync, 1, "project").message).toContain("date");
    else expect([...(await idsIn(place)), ...(await run("failures list")).lines.map(({ id }) => id)]).toEqual([id]);
  });

  it("is counted exactly once: as delivered, unchanged, filtered, suppressed or failed", async () => {
    const { sandbox, complete } = await openFeed({ events: 0 });
    const add = (risk_level) => sandbox.addEvent({ date: daysAgo(1), risk_level });
    const [changed] = [add("HIGH"), add("HIGH"), add("HIGH"), add("LOW")];
    const sync = "sync --min-risk medium --retries 0";
    await complete(sync);
    flip(sandbox, changed);
    add("CRITICAL");
    sandbox.set({ failingEvents: [add("HIGH").id] });
    sandbox.addRow({ id: "no GUID", date_added: changed.date_added }, { date: changed.date_added });
    expect(await complete(sync)).toMatchObject({ delivered: 2, unchanged: 2, filtered: 1, suppressed: 0, failed: 2 });
  });
});

it.each([200, 503])("a maintenance page (%i) in place of every detail stops the run early", async (status) => {
  const { sandbox, place, run, complete } = await openFeed({ events: 400 });
  const page = { status, headers: { "content-type": "text/html" }, body: "<h1>Back soon</h1>" };
  sandbox.beforeRequest(({ kind }) => (kind === "detail" ? page : undefined));
  expect(await run("sync --retries 0")).toMatchObject({ code: 1, result: { status: "failed", delivered: 0 } });
  expect(sandbox.counts.detail).toBeLessThan(200);

  sandbox.beforeRequest();
  await complete("sync");
  await expectHolds(place, sandbox.summaries());
});

import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { DIALECT_NAMES } from "../../../src/sandbox/sandbox.js";
import { between, ids, visit } from "./visit.js";

const T = Date.UTC(2025, 2, 1);
const DAY = 86_400_000;
const month = { projects: 1, events: 90, from: T, to: T + 30 * DAY };

describe("listings", () => {
  it.each(DIALECT_NAMES)("give each event of a range once in the %s dialect", async (dialect) => {
    const { sandbox, rows } = await visit({ ...month, projects: 2, events: 301, dialect });
    const [, second] = sandbox.projects;
    const inRange = sandbox
      .summaries(second.id)
      .filter((row) => row.date_added >= "2025-03-11" && row.date_added < "2025-03-21");
    expect(sandbox.summaries()).toHaveLength(301);
    expect(inRange.length).toBeGreaterThan(45);
    expect(ids(await rows(between(T + 10 * DAY, T + 20 * DAY), second.id)).sort()).toEqual(ids(inRange).sort());
  });

  it("agree with a plain sorted list after any edits", async () => {
    const edit = fc.record({
      kind: fc.constantFrom("add", "remove", "change", "move"),
      n: fc.nat(),
      second: fc.nat(9),
    });
    const setup = fc.record({ order: fc.constantFrom("asc", "desc"), paging: fc.constantFrom("offset", "cursor") });
    const property = fc.asyncProperty(
      fc.array(edit, { maxLength: 25, size: "max" }),
      setup,
      async (edits, switches) => {
        const { sandbox, rows } = await visit({ projects: 1, events: 30, from: T, to: T + 10_000, switches });
        const model = new Map(sandbox.summaries().map((row) => [row.id, row]));
        for (const { kind, n, second } of edits) {
          const id = [...model.keys()][n % model.size];
          const date = T + second * 1000;
          if (kind === "remove") {
            sandbox.removeEvent(id);
            model.delete(id);
          } else {
            const row =
              kind === "add"
                ? sandbox.addEvent({ date })
                : sandbox.changeEvent(id, kind === "move" ? { date } : { tags: [`${n}`] });
            model.set(row.id, row);
          }
        }
        const listed = await rows({ limit: 4, ...between(T + 2000, T + 7000) });
        const wanted = [...model.values()].filter(
          ({ date_added }) => Math.abs(Date.parse(date_added) - T - 4500) <= 2500,
        );
        const dates = wanted.map((row) => row.date_added).sort();
        expect(listed.map((row) => row.date_added)).toEqual(switches.order === "asc" ? dates : dates.reverse());
        expect(new Set(listed)).toEqual(new Set(wanted));
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 25 });
  });

  it("filter on the stored date, with both ends included", async () => {
    const { sandbox, rows } = await visit({ events: 0, dialect: "ascending" });
    const [, first, last, finer] = [-1, 0, 5000, 5400].map((ms) => sandbox.addEvent({ date: T + ms }));
    expect(finer.date_added).toBe(last.date_added);
    expect(await rows(between(T, T + 5000))).toEqual([first, last]);
  });

  it("hold undated events only when unfiltered, or when switched to", async () => {
    const { sandbox, rows } = await visit(month);
    const undated = sandbox.addEvent({ date: null });
    expect(await rows()).toContainEqual({ ...undated, date_added: null });
    expect(await rows(between(T, T + 99 * DAY))).toHaveLength(90);
    sandbox.set({ undatedInDatedListings: true });
    expect(await rows(between(0, 1000))).toEqual([undated]);
  });

  it("reorder one second's rows when ties are unstable", async () => {
    const { sandbox, rows } = await visit({ projects: 1, events: 200, from: T, to: T, switches: { ties: "unstable" } });
    const [once, again] = [ids(await rows({ limit: 200 })), ids(await rows({ limit: 200 }))];
    expect(once).not.toEqual(again);
    expect(once.sort()).toEqual(ids(sandbox.summaries()).sort());
    expect(new Set(ids(await rows({ limit: 20 }))).size).toBeLessThan(200);
  });

  it.each([
    ["offset", 89],
    ["cursor", 90],
  ])("by %s give %i of 90 rows when one that was read is removed", async (paging, count) => {
    const { sandbox, rows } = await visit({ ...month, switches: { paging, order: "asc" } });
    sandbox.beforeRequest(() => {
      if (sandbox.counts.events === 2) sandbox.removeEvent(sandbox.summaries()[0].id);
    });
    expect(new Set(ids(await rows())).size).toBe(count);
  });

  it("cap or refuse a large page", async () => {
    const { sandbox, call, eventsPath } = await visit({ ...month, switches: { maxPageSize: 10 } });
    expect((await call(eventsPath({ limit: 11 }))).body.items).toHaveLength(10);
    sandbox.set({ overPageSize: "refuse" });
    expect((await call(eventsPath({ limit: 11 }))).status).toBe(400);
    expect((await call(eventsPath({ limit: 10 }))).status).toBe(200);
  });

  it("write next in each form", async () => {
    const { sandbox, call, eventsPath } = await visit(month);
    const from = { "date-added-from": "2025-03-01T00:00:00.000Z" };
    const next = async (switches, limit = 5) => {
      sandbox.set(switches);
      return (await call(eventsPath({ ...from, limit }))).body.next;
    };
    const second = eventsPath({ ...from, offset: 5, limit: 5 });
    expect(await next({})).toBe(sandbox.url + second);
    expect(await next({ next: "relative" })).toBe(second);
    expect(await next({ next: "query", nextKeepsFilters: false })).toBe("?offset=5&limit=5");
    expect(await next({ paging: "cursor" })).toMatch(/^\?cursor=[\w-]+&limit=5$/);
    expect(await next({ lastNext: "null" }, 90)).toBeNull();
    expect(await next({ lastNext: "empty" }, 90)).toBe("");
    expect(await next({ lastNext: "absent" }, 90)).toBeUndefined();
  });

  it("put empty pages where they are switched to", async () => {
    const { sandbox, pages } = await visit(month);
    const sizes = async (emptyPages) => {
      sandbox.set({ emptyPages });
      return (await pages({ limit: 50 })).map((page) => page.items.length);
    };
    expect(await sizes("before")).toEqual([0, 50, 0, 40]);
    expect(await sizes("trailing")).toEqual([50, 40, 0]);
  });

  it.each([{ limit: 0 }, { offset: -1 }, { cursor: "x" }, { "date-added-to": "2025-03-01" }])(
    "refuse %o",
    async (query) => {
      const { call, eventsPath } = await visit(month);
      expect((await call(eventsPath(query))).status).toBe(400);
    },
  );

  it("reach deep into a billion events, whose ids lead back to them", async () => {
    const { call, eventsPath, detail } = await visit({ ...month, events: 1e9 });
    const { items } = (await call(eventsPath({ offset: 987_654_321, limit: 3 }))).body;
    expect(items).toHaveLength(3);
    for (const row of items) expect((await detail(row)).body).toMatchObject({ id: row.id, type: row.type });
  });
});

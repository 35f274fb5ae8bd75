import fc from "fast-check";
import { HttpResponse, http } from "msw";
import { describe, expect, it } from "vitest";
import { MAX_IDLE_PAGES, PageSize, pages } from "../../../src/api/paging.js";
import { ApiError } from "../../../src/errors.js";
import { connect, failure, guid, inTurn, problem, serve, signal } from "./setup.js";

const PATH = `/v3/projects/${guid(0)}/events`;
const rows = (...ns) => ns.map((n) => ({ id: guid(n) }));
const upTo = (count) => rows(...Array(count).keys());
const page = (items, next) => () => HttpResponse.json({ items, next });

async function collect(iterable) {
  const all = [];
  for await (const item of iterable) all.push(item);
  return all;
}

async function listing(reply) {
  const connection = await connect([http.get("*", reply)]);
  const list = (query) => collect(connection.client.eventPages(guid(0), { pageSize: 3, ...query }, signal));
  const queries = () => connection.paths().map((path) => path.split("?")[1]);
  return { ...connection, list, queries };
}

/** Pages by offset through whatever `current` gives at each request. */
function byOffset(current, maximum = Infinity) {
  return ({ request }) => {
    const query = new URL(request.url).searchParams;
    const [offset, limit] = [Number(query.get("offset")), Number(query.get("limit"))];
    if (limit > maximum) return problem(400);
    const all = current();
    const next = offset + limit < all.length ? `?limit=${limit}&offset=${offset + limit}` : null;
    return HttpResponse.json({ items: all.slice(offset, offset + limit), next });
  };
}

describe("events", () => {
  it("overlaps by one row and restores the date filters", async () => {
    const { list, paths } = await listing(byOffset(() => upTo(5)));
    expect(await list({ from: 1999, to: 5000 })).toEqual([
      { rows: rows(0, 1, 2), more: true, joined: true },
      { rows: rows(3, 4), more: false, joined: true },
    ]);
    const dates = "date-added-from=1970-01-01T00:00:01.000Z&date-added-to=1970-01-01T00:00:05.000Z";
    expect(paths()).toEqual([`${PATH}?${dates}&limit=3&offset=0`, `${PATH}?limit=3&offset=2&${dates}`]);
  });

  it("fetches a page only when it is asked for", async () => {
    const { client, paths } = await listing(byOffset(() => upTo(9)));
    for await (const _ of client.eventPages(guid(0), { pageSize: 3 }, signal)) break;
    expect(paths()).toHaveLength(1);
  });

  it.each([
    ["removed", rows(1, 2, 3, 4), rows(3, 4)],
    ["added", rows(9, 0, 1, 2, 3), rows(1, 2, 3)],
    ["all but two removed", rows(3, 4), []],
  ])("notices rows %s between pages", async (_, after, second) => {
    const versions = inTurn(
      () => upTo(5),
      () => after,
    );
    expect((await (await listing(byOffset(versions))).list())[1]).toEqual({ rows: second, more: false, joined: false });
  });

  it("compares by id, and keeps its place over an empty page", async () => {
    const changed = [{ id: guid(2).toUpperCase(), is_resolved: true }, ...rows(3)];
    const { list } = await listing(
      inTurn(page(upTo(3), "?offset=3"), page([], "?offset=2&again=1"), page(changed, "")),
    );
    const all = await list();
    expect(all.flatMap((page) => page.rows)).toEqual(upTo(4));
    expect(all.map((page) => page.joined)).toEqual([true, true, true]);
  });

  it("follows a cursor as it is", async () => {
    const { list, paths } = await listing(inTurn(page(rows(0, 1), "/v3/more?cursor=abc"), page(rows(2))));
    expect((await list()).flatMap((page) => page.rows)).toEqual(upTo(3));
    expect(paths()[1]).toBe("/v3/more?cursor=abc");
  });

  it("follows no link to another origin, to plain HTTP or with credentials", async () => {
    const other = await serve([]);
    const { list, server, paths } = await listing(page([]));
    const own = `${server.url}${PATH}?offset=3`;
    const links = [other.server.url + PATH, other.server.url.slice(6), own.replace("https", "http")];
    for (const next of [...links, own.replace("//", "//me:pw@"), { href: own }]) {
      server.use(http.get("*", page(upTo(3), next)));
      await expect(list()).rejects.toThrow(/was not followed/);
    }
    expect([paths().length, other.paths().length]).toEqual([5, 0]);
  });

  it.each([{}, { items: null }, { items: {} }])("takes %j for an error, not for an empty page", async (body) => {
    await expect((await listing(() => HttpResponse.json(body))).list()).rejects.toThrow(/no list of items/);
  });

  it.each([
    ["one link", (n) => ({ items: rows(n, n + 100), next: "?offset=2" }), /circle/, 3],
    ["a ring of links", (n) => ({ items: rows(n), next: `?cursor=${n % 5}` }), /circle/, 12],
    ["empty pages", (n) => ({ items: [], next: `?offset=${n + 1}` }), /nothing new/, MAX_IDLE_PAGES],
    ["one page", (n) => ({ items: upTo(3), next: `?offset=${3 * n + 3}` }), /nothing new/, MAX_IDLE_PAGES + 1],
  ])("gives up on %s without end", async (_, body, message, requests) => {
    let n = 0;
    const { list } = await listing(() => HttpResponse.json(body(n++)));
    await expect(list()).rejects.toThrow(message);
    expect(n).toBe(requests);
  });

  it("learns a working page size once, for listings that start together too", async () => {
    const { list, queries } = await listing(byOffset(() => upTo(2), 30));
    await Promise.all([list({ pageSize: 100 }), list({ pageSize: 100 })]);
    await list({ pageSize: 100 });
    await list({ pageSize: 7 });
    const limits = queries().map((query) => Number(new URLSearchParams(query).get("limit")));
    expect(limits.sort((a, b) => b - a)).toEqual([100, 100, 50, 25, 25, 25, 7]);
  });

  it("learns nothing from a 400 with another cause", async () => {
    const refuse = () => problem(400);
    const { list, queries } = await listing(inTurn(refuse, refuse, refuse, page([]), refuse));
    expect(await failure(list())).toMatchObject({ status: 400 });
    await list();
    expect(await failure(list())).toMatchObject({ status: 400 });
    expect(queries()).toEqual([3, 2, 1, 3, 3].map((limit) => `limit=${limit}&offset=0`));
  });
});

it("starts at a given row", async () => {
  const { list, queries } = await listing(byOffset(() => upTo(10)));
  expect((await list({ offset: 5 })).flatMap((page) => page.rows)).toEqual(upTo(10).slice(5));
  expect(queries()).toEqual(["limit=3&offset=5", "limit=3&offset=7"]);
});

describe("projects", () => {
  it("lists again when a row is removed between pages", async () => {
    const { client, queries } = await listing(
      byOffset(
        inTurn(
          () => upTo(102),
          () => upTo(102).slice(1),
        ),
      ),
    );
    expect((await client.projects(signal)).map(({ id }) => id).sort()).toEqual(upTo(102).map(({ id }) => id));
    expect(queries().slice(0, 3)).toEqual(["limit=100&offset=0", "limit=100&offset=99", "limit=99&offset=0"]);
  });

  it("accepts a list that holds a project twice, on different pages", async () => {
    const { client, queries } = await listing(byOffset(() => [...upTo(120), ...rows(5)]));
    expect(await client.projects(signal)).toHaveLength(120);
    expect(queries()).toHaveLength(4);
  });

  it("drops repeats and rows without an id, and keeps an id that is no GUID", async () => {
    const items = [{ id: guid(1).toUpperCase(), name: "A" }, { id: guid(1), name: "A" }, { id: "Odd" }, null];
    const { client, runtime } = await listing(page(items));
    expect(await client.projects(signal)).toEqual([
      { id: guid(1), name: "A" },
      { id: "odd", name: "odd" },
    ]);
    expect(runtime.warnings()[0]).toMatch(/without an id/);
  });

  it("takes a 404 for a wrong --base-url", async () => {
    const { client } = await listing(() => new HttpResponse(null, { status: 404 }));
    await expect(client.projects(signal)).rejects.toMatchObject({
      reason: "configuration",
      message: expect.stringContaining("Check --base-url"),
    });
  });

  it("fails when the list never holds still", async () => {
    let shift = 0;
    const { client } = await listing(byOffset(() => upTo(110 + ++shift).slice(shift)));
    await expect(client.projects(signal)).rejects.toThrow(/kept changing/);
  });
});

describe("in any dialect", () => {
  const service = { origin: "https://127.0.0.1", root: "/gateway/v3" };
  const dialects = fc.record({
    count: fc.nat(40),
    pageSize: fc.integer({ min: 1, max: 12 }),
    cap: fc.integer({ min: 1, max: 12 }),
    overCap: fc.constantFrom("refuse", "cap", "cap, but step by the limit"),
    prefix: fc.constantFrom("", "things", "/things", "/v3/things/", `${service.origin}${service.root}/things`),
    linksPastEnd: fc.boolean(),
    end: fc.constantFrom(undefined, null, ""),
  });

  function list({ count, pageSize, cap, overCap, prefix, linksPastEnd, end }, change = () => {}) {
    const all = upTo(count);
    let requests = 0;
    async function get(path) {
      const { pathname, searchParams: query } = new URL(path, service.origin);
      expect([pathname, query.get("from")]).toEqual(["/gateway/v3/things", "then"]);
      const [offset, limit] = [Number(query.get("offset")), Number(query.get("limit"))];
      if (limit > cap && overCap === "refuse") throw new ApiError("Refused", { status: 400 });
      change(all, requests++);
      const items = all.slice(offset, offset + Math.min(limit, cap));
      const more = linksPastEnd ? items.length === Math.min(limit, cap) : offset + items.length < all.length;
      const step = overCap === "cap" ? items.length : limit;
      return { items, next: more ? `${prefix}?offset=${offset + step}` : end };
    }
    return collect(
      pages({ service, path: "/things", filters: { from: "then" }, pageSize, sizes: new PageSize(), get }),
    );
  }

  it("gives each row of a steady list once, in order", async () => {
    const property = fc.asyncProperty(dialects, async (dialect) => {
      const all = await list(dialect);
      expect(all.flatMap((page) => page.rows)).toEqual(upTo(dialect.count));
      expect(all.map(({ more, joined }) => [more, joined])).toEqual(all.map((_, n) => [n < all.length - 1, true]));
    });
    await fc.assert(property, { seed: 1, numRuns: 400 });
  });

  it("never skips a row unnoticed when another is removed, if pages hold two rows", async () => {
    const roomy = dialects.filter(({ pageSize, cap }) => Math.min(pageSize, cap) > 1);
    const property = fc.asyncProperty(roomy, fc.nat(6), fc.nat(20), async (dialect, when, index) => {
      const all = await list(dialect, (rows, request) => request === when && rows.splice(index, 1));
      const seen = new Set(all.flatMap((page) => page.rows.map(({ id }) => id)));
      const skipped = upTo(dialect.count).filter(({ id }, n) => n !== index && !seen.has(id));
      expect(skipped.length > 0 && all.every((page) => page.joined)).toBe(false);
    });
    await fc.assert(property, { seed: 2, numRuns: 400 });
  });
});

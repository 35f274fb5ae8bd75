import { Agent, request } from "undici";
import { describe, expect, it } from "vitest";
import { startSandbox } from "../../../src/sandbox/sandbox.js";
import { visit } from "./visit.js";

const T = Date.UTC(2025, 2, 1);

async function limited(switches) {
  const clock = { time: T, now: () => clock.time };
  const { sandbox, call } = await visit({ clock, switches });
  return { sandbox, clock, get: () => call("/v3/projects") };
}

describe("limits", () => {
  it.each([
    ["date", "2025-03-01T00:01:02.000Z"],
    ["epoch", String(T / 1000 + 62)],
    ["seconds", "2"],
    ["none", undefined],
  ])("write Reset as %s, on a skewed clock", async (headers, reset) => {
    const { clock, get } = await limited({ rateLimit: { limit: 1, windowMs: 2000, headers }, clockSkewMs: 60_000 });
    const first = await get();
    expect(first.headers.date).toBe("Sat, 01 Mar 2025 00:01:00 GMT");
    expect([first.status, first.headers["x-ratelimit-reset"], first.headers["x-ratelimit-remaining"]]).toEqual([
      200,
      reset,
      reset && "0",
    ]);
    expect((await get()).status).toBe(429);
    clock.time += 2000;
    expect((await get()).status).toBe(200);
  });

  it.each([
    ["seconds", "1"],
    ["date", "Sat, 01 Mar 2025 00:00:01 GMT"],
    ["none", undefined],
  ])("write Retry-After as %s", async (retryAfter, value) => {
    const { status, headers } = await (await limited({ rateLimit: { limit: 0, retryAfter } })).get();
    expect([status, headers["retry-after"]]).toEqual([429, value]);
  });

  it("answer 403 when the quota is spent, until it is refilled or the month ends", async () => {
    const { sandbox, clock, get } = await limited({ quota: { limit: 1 } });
    const spent = { status: 403, headers: { "x-quota-remaining": "0", "x-quota-reset": "2025-04-01T00:00:00.000Z" } };
    for (let round = 0; round < 2; round++) {
      sandbox.refillQuota();
      expect((await get()).status).toBe(200);
      expect(await get()).toMatchObject(spent);
    }
    clock.time = Date.UTC(2025, 3, 1);
    expect((await get()).status).toBe(200);
  });
});

describe("faults", () => {
  it("come at the rates that are set", async () => {
    const { get } = await limited({ errorRate: 0.25, resetRate: 0.25, truncateRate: 0.25 });
    const seen = { ok: 0, error: 0, reset: 0, truncated: 0 };
    for (let n = 0; n < 80; n++) {
      const outcome = await get().then(
        ({ status }) => (status >= 500 ? "error" : "ok"),
        (error) => (error instanceof SyntaxError ? "truncated" : "reset"),
      );
      seen[outcome]++;
    }
    expect(Math.min(...Object.values(seen))).toBeGreaterThan(10);
  });

  it("can lose the reply to work that was done", async () => {
    const { sandbox, call, basic: auth } = await visit();
    sandbox.beforeRequest(() => "lose-reply");
    await expect(call("/v3/data/auth/token", { method: "POST", json: { id: "lost" }, auth })).rejects.toThrow();
    expect(sandbox.apiKeys.has("lost")).toBe(true);
  });
});

describe("the hook", () => {
  it("answers in the service's place", async () => {
    const { sandbox, get } = await limited({});
    sandbox.beforeRequest(() => ({ status: 429, headers: { "retry-after": "7" } }));
    expect(await get()).toMatchObject({
      status: 429,
      headers: { "retry-after": "7" },
      body: { instance: expect.any(String) },
    });
    sandbox.beforeRequest();
    expect((await get()).status).toBe(200);
  });

  it("holds requests, which count as in flight", async () => {
    const { sandbox, get } = await limited({});
    const held = [];
    sandbox.beforeRequest(() => new Promise((release) => held.push(release)));
    const replies = Promise.all([get(), get(), get()]);
    await expect.poll(() => held.length).toBe(3);
    for (const release of held) release();
    await replies;
    expect(sandbox.counts.peakInFlight).toBe(3);
  });

  it("fails close() with what it threw", async () => {
    const sandbox = await startSandbox();
    const dispatcher = new Agent({ connect: { ca: sandbox.ca } });
    sandbox.beforeRequest(() => {
      throw new Error("from the hook");
    });
    await expect(request(sandbox.url, { dispatcher })).rejects.toThrow();
    await dispatcher.destroy();
    await expect(sandbox.close()).rejects.toThrow("from the hook");
  });
});

it("counts and logs requests", async () => {
  const { sandbox, call, detail } = await visit({ logRequests: true });
  const [event] = sandbox.summaries();
  await detail(event);
  await detail(event);
  await call(`/v3/events/${event.id}/is_resolved?a=b`, { method: "PATCH", json: { is_resolved: true } });
  expect(sandbox.counts).toMatchObject({ total: 3, detail: 2, resolve: 1, events: 0 });
  expect([...sandbox.detailCounts]).toEqual([[event.id, 2]]);
  expect(sandbox.requests[2]).toMatchObject({
    method: "PATCH",
    path: `/v3/events/${event.id}/is_resolved`,
    query: { a: "b" },
    headers: { authorization: `Bearer ${sandbox.token}` },
    body: '{"is_resolved":true}',
  });
  sandbox.resetCounts();
  expect([sandbox.counts.total, sandbox.detailCounts.size, sandbox.requests.length]).toEqual([0, 0, 0]);
});

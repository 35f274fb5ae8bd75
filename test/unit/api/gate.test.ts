import { describe, expect, it, vi } from "vitest";
import { Gate } from "../../../src/api/gate/gate.js";
import { readRateLimit } from "../../../src/api/gate/headers.js";
import { readTime } from "../../../src/net/headers.js";
import { silentLog } from "../../../src/runtime.js";
import { START, seeded, virtualRuntime } from "./virtual-clock.js";

const { signal } = new AbortController();
const DAY = 86_400_000;

/** `answer(number, endpoint)` runs when a request arrives. Requests and replies overtake each other. */
function harness(options, answer = () => ({})) {
  const runtime = { ...virtualRuntime(), log: { ...silentLog, warn: vi.fn() } };
  const { clock } = runtime;
  const gate = new Gate({ concurrency: 16, ...options }, runtime, signal);
  const random = seeded(3);
  const seen = { times: [], arrived: 0, inFlight: 0, peak: 0 };
  async function send(endpoint) {
    seen.times.push(clock.now() - START);
    seen.peak = Math.max(seen.peak, ++seen.inFlight);
    await clock.sleep(random() * 10);
    const reply = { status: 200, headers: {}, bodyMs: 0, ...answer(++seen.arrived, endpoint) };
    await clock.sleep(random() * 10);
    seen.inFlight--;
    return reply;
  }
  const pass = (endpoint) => gate.schedule(endpoint, signal, () => send(endpoint));
  const run = async (count, endpoint = "one") => {
    const results = await runtime.run(Promise.allSettled(Array.from({ length: count }, () => pass(endpoint))));
    return results.flatMap((result) => result.reason ?? []);
  };
  return { gate, runtime, seen, run, send };
}

const quota = (remaining, resetAt = START + DAY) => ({
  "x-quota-limit": "100",
  "x-quota-remaining": String(remaining),
  "x-quota-reset": new Date(resetAt).toISOString(),
});
const rate = (limit, remaining, seconds) => ({
  "x-ratelimit-limit": String(limit),
  "x-ratelimit-remaining": String(remaining),
  "x-ratelimit-reset": String(seconds),
});
const mostWithin = (times, ms) =>
  Math.max(...times.map((from) => times.filter((t) => t >= from && t < from + ms).length));

it("gives an urgent call the next free slot, within the concurrency", async () => {
  const { gate, runtime, seen, send } = harness({ concurrency: 4 });
  const order = [];
  const pass = (name, urgent) => gate.schedule("one", signal, () => order.push(name) && send("one"), urgent);
  const queued = Array.from({ length: 40 }, () => pass("detail"));
  await runtime.run(Promise.all([...queued, queued[9].then(() => pass("page", true))]));
  expect(order.indexOf("page")).toBeLessThan(20);
  expect(seen).toMatchObject({ arrived: 41, peak: 4 });
});

describe("budget and quota", () => {
  it("fills its slots and spends exactly the budget", async () => {
    const { run, seen, gate } = harness({ maxRequests: 50 });
    expect((await run(80)).map((error) => error.reason)).toEqual(Array(30).fill("budget"));
    expect(seen).toMatchObject({ arrived: 50, peak: 16 });
    expect(gate.usage()).toEqual({ requests: 50, throttled: 0, available: 0 });
  });

  it.each([
    [undefined, 60, 60],
    [{ requests: 57 }, 60, 3],
    [{ share: 0.07 }, 60, 53],
    [{ share: 0.1 }, 5, 1],
  ])("with the reserve %j and %i left, sends %i", async (quotaReserve, left, sent) => {
    const { run, seen, gate } = harness({ quotaReserve }, (n) => ({ headers: quota(left - n) }));
    const errors = await run(100);
    expect(seen.arrived).toBe(sent);
    expect(errors).toMatchObject(Array(100 - sent).fill({ reason: "quota", retryAt: START + DAY }));
    expect(gate.usage()).toMatchObject({ available: 0, quota: { limit: 100, remaining: left - sent } });
  });

  it("keeps the reserve when some replies lack the headers", async () => {
    const answer = (n) => (n % 3 === 0 ? { status: 502 } : { headers: quota(60 - n) });
    const { run, seen } = harness({ quotaReserve: { requests: 20 } }, answer);
    await run(100);
    expect(seen.arrived).toBeLessThanOrEqual(40);
    expect(seen.arrived).toBeGreaterThan(35);
  });

  it("goes on once the quota is renewed", async () => {
    const answer = (n) => ({ headers: n === 1 ? quota(0) : quota(101 - n, START + 2 * DAY) });
    const { run, runtime } = harness({}, answer);
    expect(await run(3)).toHaveLength(2);
    await runtime.run(runtime.clock.sleep(DAY));
    expect(await run(30)).toEqual([]);
  });

  it("asks again a minute after a spent quota that names no reset", async () => {
    const { run, runtime, gate, seen } = harness({}, (n) => ({ headers: { "x-quota-remaining": n < 3 ? "0" : "99" } }));
    for (const arrived of [1, 2]) {
      expect(await run(5)).toMatchObject(Array(4).fill({ reason: "quota", retryAt: undefined }));
      expect([seen.arrived, gate.usage().available]).toEqual([arrived, 0]);
      await runtime.run(runtime.clock.sleep(60_000));
      expect(gate.usage().available).toBe(1);
    }
    expect(await run(30)).toEqual([]);
  });

  it.each([200, 403])("waits for a reset that is seconds away, after a %i", async (status) => {
    const answer = (n) => (n === 1 ? { status, headers: quota(0, START + 5000) } : { headers: quota(101 - n) });
    const { run, seen } = harness({}, answer);
    expect(await run(10)).toEqual([]);
    expect(seen.arrived).toBe(status === 200 ? 10 : 11);
    expect(seen.times[1]).toBe(6500);
  });

  it("stops waiting for a reset that never comes", async () => {
    const { run, seen } = harness({}, () => ({
      status: 403,
      headers: { "x-quota-remaining": "0", "x-quota-reset": "5" },
    }));
    expect(await run(10)).toMatchObject(Array(10).fill({ reason: "quota" }));
    expect(seen.arrived).toBe(4);
  });

  it.each([
    [10, 30, /last 30 requests are kept back: sync needs them\. Run again after 2026-01-02/],
    [40, 20, /reserve of 40 requests.*--quota-reserve/],
  ])("keeps back 30 beside a reserve of %i, and sends %i", async (requests, sent, message) => {
    const { run, seen, gate } = harness({ quotaReserve: { requests } }, (n) => ({ headers: quota(60 - n) }));
    gate.keepBack(({ limit }) => limit * 0.3, "sync needs them");
    const [error] = await run(100);
    expect(seen.arrived).toBe(sent);
    expect(error).toMatchObject({ reason: "quota", retryAt: START + DAY, message: expect.stringMatching(message) });
  });

  it("stops on a 403 only when no quota is left", async () => {
    const { run } = harness({}, (n) => ({ status: 403, headers: quota(n === 1 ? 5 : 0) }));
    expect(await run(1)).toEqual([]);
    expect(await run(1)).toMatchObject([{ reason: "quota", retryAt: START + DAY }]);
  });

  it.each([
    [true, {}, 1],
    [true, quota(50), 0],
    [false, {}, 0],
  ])("warns of a reserve that cannot be kept (%#)", async (quotaReserveWasSet, headers, warnings) => {
    const { run, runtime } = harness({ quotaReserveWasSet }, () => ({ headers }));
    await run(5);
    expect(runtime.log.warn).toHaveBeenCalledTimes(warnings);
  });
});

it.each([
  [[undefined], 0, undefined],
  [[1000], 0, 0],
  [[DAY, DAY, -DAY], 0, DAY],
  [[0, 0, 0, 0, 0, -DAY, -DAY, -DAY], 0, -DAY],
  // The Date is as old as the headers, however long the body then took.
  [[-DAY], DAY, 0],
])(
  "takes replies dated %j ms from now, with bodies of %i ms, for a clock offset of %s",
  async (offsets, bodyMs, expected) => {
    const runtime = virtualRuntime();
    const gate = new Gate({ concurrency: 1 }, runtime, signal);
    for (const offset of offsets) {
      const headers = offset === undefined ? {} : { date: new Date(START + offset).toUTCString() };
      await gate.schedule("one", signal, async () => ({ status: 200, headers, bodyMs }));
    }
    expect(gate.usage().clockOffsetMs).toBe(expected);
  },
);

describe("waiting", () => {
  it.each([
    [1, 1000, 10],
    [4, 2000, 5],
    [20, 4000, 2],
  ])("shares a given 10/s among %i: in %i ms it sends %i", async (rateShare, ms, most) => {
    const { run, seen } = harness({ rateLimit: { requests: 10, perMs: 1000 }, rateShare });
    await run(40);
    expect(mostWithin(seen.times, ms - 30)).toBe(most);
  });

  it("shares an advertised limit", async () => {
    const { run, seen } = harness({ rateShare: 4 }, () => ({ headers: rate(100, 99, 1) }));
    await run(100);
    expect(mostWithin(seen.times, 1000)).toBe(25);
  });

  it("pauses everyone on a 429, and does not slow down for a stray one", async () => {
    const { run, seen } = harness({}, (n) => (n === 30 ? { status: 429, headers: { "retry-after": "5" } } : {}));
    await run(300);
    expect(seen.times.filter((time) => time > 70 && time < 5000)).toEqual([]);
    expect(seen.times.filter((time) => time > 5000).length).toBeGreaterThan(230);
    expect(seen.times.at(-1)).toBeLessThan(5500);
  });

  it("does not grind to a halt under 429s that come at random", async () => {
    const random = seeded(5);
    const { run, seen } = harness({}, () => (random() < 0.1 ? { status: 429 } : {}));
    expect(await run(2000)).toEqual([]);
    expect(seen.times.at(-1)).toBeLessThan(120_000);
  });

  it("speeds up again after a spell of 429s", async () => {
    const { run, seen } = harness({}, (n) => (n > 20 && n < 40 ? { status: 429 } : {}));
    await run(3000);
    // Sixteen slots and 10 ms a request are 1600 a second.
    expect(seen.times.at(-1) - seen.times.at(-1500)).toBeLessThan(1000);
  });

  it.each([
    ["Retry-After", { status: 429, headers: { "retry-after": "86400" } }],
    ["Reset", { headers: rate(10, 0, 86_400) }],
  ])("stops rather than wait a day for %s", async (_, reply) => {
    const { run, seen, runtime } = harness({}, () => reply);
    const [error] = await run(3);
    expect(error.reason).toBe("quota");
    expect(error.retryAt - START - DAY).toBeLessThan(30);
    expect([seen.arrived, runtime.timers.length]).toEqual([1, 0]);
  });

  it("keeps endpoints with different limits apart", async () => {
    const answer = (n, endpoint) => ({ headers: endpoint === "tight" ? rate(1, 0, 60) : rate(500, 500 - n, 60) });
    const { run, seen } = harness({}, answer);
    await run(1, "tight");
    await run(50, "roomy");
    expect(seen.times.at(-1)).toBeLessThan(1000);
    await run(1, "tight");
    expect(seen.times.at(-1)).toBeGreaterThanOrEqual(60_000);
  });
});

describe("headers", () => {
  const date = (ms) => new Date(START + ms).toUTCString();

  it.each([
    [{ reset: "30" }, 30_000],
    [{ reset: "0.5" }, 500],
    [{ reset: String(START / 1000 + 30) }, 30_000],
    [{ reset: String(START + 30_000) }, 30_000],
    [{ reset: "2026-01-01T00:00:30" }, 30_000],
    [{ reset: date(30_000), date: date(1000) }, 30_000],
    [{ reset: date(630_000), date: date(600_000) }, 30_000],
    [{ reset: "30", date: date(600_000) }, 30_000],
  ])("reads %j as %i ms from now", (headers, ms) => {
    expect(readTime(headers, "reset", START)).toBe(START + ms);
  });

  it("ignores what it cannot read", () => {
    for (const reset of ["", "soon", "1e99"]) expect(readTime({ reset }, "reset", START)).toBeUndefined();
    for (const remaining of ["many", -1]) expect(readRateLimit(rate(-1, remaining, 1), START)).toBeUndefined();
  });
});

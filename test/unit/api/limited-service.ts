import { Gate } from "../../../src/api/gate/gate.js";
import { START, seeded, virtualRuntime } from "./virtual-clock.js";

function windows(limit, perMs, aligned) {
  let [end, used] = [0, 0];
  return (now) => {
    if (now >= end) [end, used] = [(aligned ? now - (now % perMs) : now) + perMs, 0];
    const ok = used < limit;
    used += Number(ok);
    return { ok, remaining: limit - used, resetAt: end, retryAt: end };
  };
}

function bucket(limit, perMs, capacity) {
  let [tokens, at] = [capacity, 0];
  return (now) => {
    [tokens, at] = [Math.min(capacity, tokens + ((now - at) * limit) / perMs), now];
    const ok = tokens >= 1;
    tokens -= Number(ok);
    const when = (wanted) => now + ((wanted - tokens) * perMs) / limit;
    return { ok, remaining: Math.floor(tokens), resetAt: when(capacity), retryAt: when(1) };
  };
}

export const COUNTERS = {
  "windows on the clock": (limit, perMs) => windows(limit, perMs, true),
  "windows from the first request": (limit, perMs) => windows(limit, perMs, false),
  "token bucket": (limit, perMs) => bucket(limit, perMs, limit),
  "small token bucket": (limit, perMs) => bucket(limit, perMs, limit / 4),
};

export const RESETS = {
  "date-time": (at) => new Date(Math.ceil(at)).toISOString(),
  "epoch seconds": (at) => String(Math.ceil(at / 1000)),
  "seconds from now": (at, now) => String(Math.ceil((at - now) / 1000)),
};

/** Keeps gates busy against a rate-limited service, in virtual time. `used` is the share of the limit that was used. */
export async function drive({ counter, reset, retryAfter = true, latencyMs = 20, seconds = 20, ...rest }) {
  const { limit = 200, perMs = 1000, perEndpoint = false, gates = 1, gate: options = {} } = rest;
  const runtime = virtualRuntime(START + 370);
  const { clock } = runtime;
  const random = seeded(7);
  const counters = new Map();
  const end = clock.now() + seconds * 1000;
  let [accepted, refused] = [0, 0];

  async function serve(endpoint) {
    await clock.sleep(latencyMs * (0.4 + random() / 5));
    const now = clock.now();
    const key = perEndpoint ? endpoint : "";
    if (!counters.has(key)) counters.set(key, COUNTERS[counter](limit, perMs));
    const { ok, remaining, resetAt, retryAt } = counters.get(key)(now);
    if (!ok) refused++;
    else if (now < end) accepted++;
    const headers = {
      date: new Date(now).toUTCString(),
      ...(!ok && retryAfter && { "retry-after": RESETS["seconds from now"](retryAt, now) }),
      ...(reset && {
        "x-ratelimit-limit": String(limit),
        "x-ratelimit-remaining": String(remaining),
        "x-ratelimit-reset": RESETS[reset](resetAt, now),
      }),
    };
    await clock.sleep(latencyMs * (0.4 + random() / 5));
    return { status: ok ? 200 : 429, headers, bodyMs: 0 };
  }

  const { signal } = new AbortController();
  async function work(gate) {
    while (clock.now() < end) {
      const endpoint = `endpoint ${Math.floor(random() ** 2 * 12)}`;
      let status = 429;
      while (status === 429 && clock.now() < end)
        ({ status } = await gate.schedule(endpoint, signal, () => serve(endpoint)));
    }
  }

  const workers = Array.from({ length: gates }, () => new Gate({ concurrency: 64, ...options }, runtime, signal));
  await runtime.run(Promise.all(workers.flatMap((gate) => Array.from({ length: 80 }, () => work(gate)))));
  return { used: accepted / ((limit * seconds * 1000) / perMs), refused: refused / (accepted + refused) };
}

import { gunzipSync } from "node:zlib";
import { expect, onTestFinished } from "vitest";
import { openSink, openStore } from "../../../src/destinations/open.js";
import { systemClock } from "../../../src/runtime.js";
import { batchOf, signal, testConnection } from "../../support/contracts/fixtures.js";
import { startFaultProxy } from "../../support/servers/fault-proxy.js";
import { freshIndex, openSearchUrl } from "../../support/servers/opensearch.js";

/** A sink and a store on a fresh index, through a fault proxy. Waits are recorded in `sleeps`, and cut short. */
export async function start(overrides = {}, proxyOptions = {}) {
  const proxy = await startFaultProxy(openSearchUrl, proxyOptions);
  const place = freshIndex({ via: proxy.url });
  const sleeps = [];
  const sleep = (ms, stop) => {
    sleeps.push(ms);
    return systemClock.sleep(ms / 20, stop);
  };
  const connection = testConnection({ clock: { ...systemClock, sleep }, random: () => 0.5, ...overrides });
  const [sink, store] = [await openSink(place.location, connection), await openStore(place.location, connection)];
  onTestFinished(() => Promise.all([sink.close(), store.close(), proxy.close()]));
  return {
    ...place,
    proxy,
    sink,
    store,
    sleeps,
    write: (entries, stop = signal) => sink.write(batchOf("a", entries), stop),
    numbers: async () => (await place.documents()).map(({ event }) => numberOf(event.id)),
  };
}

export const numberOf = (id) => Number(id.slice(-12));
export const failure = (promise) => promise.then(expect.unreachable, (error) => error);
export const isBulk = ({ url }) => url.includes("/_bulk");
export const plainBody = ({ body }) => gunzipSync(body).toString();

/** The event numbers in a bulk request. */
export function numbersIn(request) {
  const actions = plainBody(request)
    .trim()
    .split("\n")
    .filter((_, line) => line % 2 === 0);
  return actions.map((action) => numberOf(JSON.parse(action).index._id));
}

export function json(status, body) {
  return { status, headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
}

export const errorOf = (status, type) => ({ status, error: { type, reason: "MARKER" } });
export const refuse = (status, type) => json(status, errorOf(status, type));
export const bulkReply = (items) => json(200, { errors: true, items: items.map((index) => ({ index })) });

export async function expectFailure(promise, reason, message) {
  const error = await failure(promise);
  expect(error).toMatchObject({ reason, message: expect.stringMatching(message) });
  expect(error.message).not.toContain("MARKER");
}

import { once } from "node:events";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { gunzipSync } from "node:zlib";
import { expect, it, onTestFinished } from "vitest";
import { daysAgo, expectHolds, expectPaidOnce, openFeed } from "../../support/job/feed.js";
import { bucketPlace, indexPlace } from "../../support/job/server-places.js";
import { startFaultProxy } from "../../support/servers/fault-proxy.js";
import { openSearchUrl } from "../../support/servers/opensearch.js";
import { s3Endpoint } from "../../support/servers/s3.js";

/** Relays TCP to the target. `peak` is the most connections that were open at once. */
async function startCountingRelay(target) {
  const { hostname, port } = new URL(target);
  const relay = { url: "", open: 0, peak: 0 };
  const server = createServer({ noDelay: true }, (socket) => {
    relay.peak = Math.max(relay.peak, ++relay.open);
    pipeline(socket, connect({ host: hostname, port, noDelay: true }), socket, () => relay.open--);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  relay.url = `http://127.0.0.1:${server.address().port}`;
  return relay;
}

it.skipIf(!s3Endpoint)("a sync of 300 projects opens 64 connections at most to a state in S3", async () => {
  const { sandbox, place, complete } = await openFeed({ projects: 300, events: 4, from: daysAgo(0.01) }, bucketPlace);
  const relay = await startCountingRelay(s3Endpoint);
  await complete("sync --since 1h", { AWS_ENDPOINT_URL_S3: relay.url });
  expect(relay.peak).toBeGreaterThan(0);
  expect(relay.peak).toBeLessThanOrEqual(64);
  await expectHolds(place, sandbox.summaries());
});

it.skipIf(!openSearchUrl).each([429, 413])("a bulk over 1 MB that gets %i is split, and delivered", async (status) => {
  const proxy = await startFaultProxy(openSearchUrl);
  onTestFinished(() => proxy.close());
  let refused = 0;
  proxy.intercept(({ url, headers, body }) => {
    const { length } = headers["content-encoding"] === "gzip" ? gunzipSync(body) : body;
    if (!url.includes("_bulk") || length <= 1e6) return undefined;
    refused++;
    return { status };
  });
  const history = { projects: 1, events: 600, from: "2025-03-02", to: "2025-03-20" };
  const { sandbox, place, complete } = await openFeed(history, () => indexPlace({ via: proxy.url }));
  await complete("backfill --from 2025-03-01 --to 2025-04-01 --retries 1");
  expect(refused).toBeGreaterThan(0);
  await expectHolds(place, sandbox.summaries());
  expectPaidOnce(sandbox);
});

import { describe, expect, it } from "vitest";
import { DROP } from "../../support/servers/fault-proxy.js";
import { openSearchUrl, rest } from "../../support/servers/opensearch.js";
import { bulkReply, expectFailure, isBulk, json, refuse, start } from "./helpers.js";

describe.skipIf(!openSearchUrl)("the state in an index", () => {
  it("creates nothing by reading", async () => {
    const { store, index } = await start();
    await Promise.all([store.get("a"), store.delete("a")]);
    expect(await rest("GET", `/${index}`)).toMatchObject({ status: 404 });
  });

  it("gets and puts without any refresh, and indexes only the key", async () => {
    const { store, index, proxy } = await start();
    await store.check();
    await rest("PUT", `/${index}/_settings`, { refresh_interval: -1 });
    const version = await store.put("a/b", "2", await store.put("a/b", "1", undefined));
    expect(await store.get("a/b")).toEqual({ text: "2", version });
    expect(proxy.requests.filter(({ url }) => /refresh|_search|%2F/.test(url))).toEqual([]);
    const { mappings } = (await rest("GET", `/${index}/_mapping`))[index];
    expect(mappings).toEqual({ dynamic: "false", properties: { key: { type: "keyword" } } });
  });

  it("does not read an unavailable shard as no such key", async () => {
    const { store, index } = await start();
    await rest("PUT", `/${index}?wait_for_active_shards=0`, {
      settings: { "routing.allocation.require._name": "none" },
    });
    await expectFailure(store.get("a"), "state", /503 no_shard_available/);
  });

  it("lists more keys than one search gives", async () => {
    const { store, index } = await start();
    await store.check();
    const keys = Array.from({ length: 10_050 }, (_, at) => `a/${at}`);
    const body = keys.map((key) => `{"index":{"_id":"${key.replace("/", ".")}"}}\n{"key":"${key}"}\n`).join("");
    const headers = { "content-type": "application/x-ndjson" };
    await (await fetch(`${openSearchUrl}/${index}/_bulk`, { method: "POST", headers, body })).text();
    expect(await store.list("a/")).toEqual(keys.sort());
  });

  it("does not read a closed index as no such key", async () => {
    const { store, index } = await start();
    await store.put("a", "1", undefined);
    await rest("POST", `/${index}/_close`);
    await expectFailure(store.get("a"), "configuration", /_open/);
  });

  it.each([{ status: 404 }, json(404, { ok: false, message: "MARKER" }), { status: 200, body: "<p>MARKER</p>" }])(
    "does not take a proxy's reply for the index's (%#)",
    async (reply) => {
      const { store, proxy } = await start();
      await store.check();
      proxy.intercept(() => reply);
      for (const call of [() => store.get("a"), () => store.put("a", "1", undefined), () => store.delete("a")]) {
        await expectFailure(call(), "configuration", /not as expected/);
      }
    },
  );

  it("applies a put once when its reply is lost", async () => {
    const { store, proxy, index } = await start();
    const version = await store.put("a", "1", undefined);
    proxy.intercept((_, forward) => {
      proxy.intercept();
      return forward().then(() => DROP);
    });
    expect(await store.put("a", "2", version)).toBeUndefined();
    expect(await rest("GET", `/${index}/_doc/a`)).toMatchObject({ _version: 2, _source: { text: "2" } });
  });

  it("stops at a document that it did not write", async () => {
    const { store, index } = await start();
    await rest("PUT", `/${index}/_doc/a`, { text: 1 });
    await expectFailure(store.get("a"), "state", /not written by breachpipe/);
  });

  it("refuses an index of findings", async () => {
    const { store, sink } = await start();
    await sink.check(new AbortController().signal);
    await expectFailure(store.check(), "configuration", /mapping that is not ours/);
  });

  it("finds that conditions are ignored, or that it may not read", async () => {
    const { store, proxy } = await start();
    proxy.intercept((request) => (isBulk(request) ? bulkReply([{ status: 201 }]) : undefined));
    await expectFailure(store.check(), "configuration", /not as expected/);
    proxy.intercept(({ url }) => (url.includes("/_doc/") ? refuse(403, "security_exception") : undefined));
    await expectFailure(store.check(), "credentials", /lack a right/);
  });
});

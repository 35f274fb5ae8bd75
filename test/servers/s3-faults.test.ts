import { describe, expect, it } from "vitest";
import { SinkError, StateError, UsageError } from "../../src/errors.js";
import { batchOf, collect, entriesOf, signal } from "../support/contracts/fixtures.js";
import { DROP } from "../support/servers/fault-proxy.js";
import { s3Endpoint } from "../support/servers/s3.js";
import { behindProxy, first, s3Error } from "../support/servers/s3-faults.js";

const batch = batchOf("one", entriesOf(2));
const hang = () => new Promise(() => {});

async function expectFailure(promise, kind, message) {
  const error = await promise.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(kind);
  expect(error.message).toMatch(message);
  expect(error.message).not.toMatch(/quoted-from-reply|wrong-secret/);
}

async function expectRefusal({ sink, store }, message) {
  await expectFailure(sink.check(signal), UsageError, message);
  await expectFailure(store.check(), UsageError, message);
}

/** Makes the store seem to ignore one conditional header. */
function ignoring(header) {
  return async (request, forward) => {
    const reply = await forward();
    return request.headers[header] && reply.status === 412 ? { status: 200, headers: { etag: '"1"' } } : reply;
  };
}

describe.skipIf(!s3Endpoint)("S3 that is set up wrongly", () => {
  it.each([
    ["a wrong secret", { env: { AWS_SECRET_ACCESS_KEY: "wrong-secret" } }, /credentials were refused/],
    ["an unknown key", { env: { AWS_ACCESS_KEY_ID: "nobody" } }, /credentials were refused/],
    ["no credentials", { env: { AWS_ACCESS_KEY_ID: undefined } }, /no AWS credentials were found/],
    ["no bucket", { bucket: "absent" }, /s3:\/\/absent\/feed.*no such bucket/],
    ["an unknown KMS key", { connection: { s3KmsKeyId: "absent" } }, /KMS key cannot be used/],
  ])("refuses %s", async (_, settings, message) => {
    await expectRefusal(await behindProxy(settings), message);
  });

  it.each(["127.0.0.1:9", "ftp://127.0.0.1", "http://key:wrong-secret@127.0.0.1"])(
    "refuses the endpoint %s",
    async (AWS_ENDPOINT_URL_S3) => {
      await expectFailure(behindProxy({ env: { AWS_ENDPOINT_URL_S3 } }), UsageError, /^AWS_ENDPOINT_URL_S3 is not/);
    },
  );

  it.each([
    ["s3:ListBucket", ({ url }) => url.includes("list-type")],
    ["s3:PutObject", ({ method }) => method === "PUT"],
    ["s3:GetObject", ({ url }) => url.includes("GetObject")],
    ["s3:DeleteObject", ({ method }) => method === "DELETE"],
  ])("names %s when that right is missing", async (action, needsIt) => {
    const { sink, store, proxy } = await behindProxy();
    proxy.intercept((request) => (needsIt(request) ? s3Error(403, "AccessDenied") : undefined));
    await expectFailure(store.check(), UsageError, `grant ${action}`);
    if (action === "s3:DeleteObject") await sink.check(signal);
    else await expectFailure(sink.check(signal), UsageError, `grant ${action}`);
  });

  it("does not take a missing bucket or a web server's 404 for an empty state", async () => {
    const { store, proxy } = await behindProxy({ bucket: "absent" });
    await expectFailure(store.get("a"), UsageError, /no such bucket/);
    proxy.intercept(() => ({ status: 404, body: "<html>quoted-from-reply" }));
    await expectFailure(store.get("a"), StateError, /Check AWS_ENDPOINT_URL_S3/);
  });
});

describe.skipIf(!s3Endpoint)("S3 without sound conditions", () => {
  it("refuses a store that ignores If-None-Match", async () => {
    const place = await behindProxy();
    place.proxy.intercept(ignoring("if-none-match"));
    await expectRefusal(place, /ignores conditional writes.*choose another location/);
    expect(await place.keys("events/")).toEqual([]);
  });

  it.each([
    [501, "NotImplemented"],
    [412, "PreconditionFailed"],
  ])("refuses a store that answers every condition with %i", async (status, code) => {
    const place = await behindProxy();
    place.proxy.intercept(({ method }) => (method === "PUT" ? s3Error(status, code) : undefined));
    await expectRefusal(place, /refuses conditional writes.*choose another location/);
  });

  it.each([
    ["ignores", ignoring("if-match")],
    ["refuses", ({ headers }) => headers["if-match"] && s3Error(501, "NotImplemented")],
    ["refuses", ({ headers }) => headers["if-match"] && s3Error(412, "PreconditionFailed")],
  ])("lets a store that %s If-Match hold the archive but not the state", async (verb, interceptor) => {
    const { sink, store, proxy } = await behindProxy();
    proxy.intercept(interceptor);
    await sink.check(signal);
    await expectFailure(store.check(), UsageError, `${verb} conditional writes`);
  });

  it.each([
    [404, "NoSuchKey"],
    [412, "PreconditionFailed"],
  ])("takes %i for If-Match on a key that has just gone as a failed condition", async (status, code) => {
    const { store, proxy } = await behindProxy();
    const version = await store.put("a", "1", undefined);
    proxy.intercept(first("PUT", () => s3Error(status, code)));
    expect(await store.put("a", "2", version)).toBeUndefined();
  });
});

describe.skipIf(!s3Endpoint)("S3 that fails", () => {
  it.each([
    ["409", () => s3Error(409, "ConditionalRequestConflict")],
    ["503", () => s3Error(503, "SlowDown")],
    ["a reset connection", () => DROP],
  ])("writes again after %s, and fails the run when it lasts", async (_, fault) => {
    const { sink, store, proxy, documents } = await behindProxy();
    proxy.intercept(first("PUT", fault, 2));
    expect(await sink.create(batch, signal)).toBe(true);
    expect(await documents()).toHaveLength(2);
    proxy.intercept(first("PUT", fault, 3));
    await expectFailure(store.put("a", "1", undefined), StateError, /Run again/);
  });

  it("reports a write whose reply was lost as taken, and reads it back", async () => {
    const { sink, store, proxy, documents } = await behindProxy();
    const loseReply = () => proxy.intercept(first("PUT", (_, forward) => forward().then(() => DROP)));
    loseReply();
    expect(await sink.create(batch, signal)).toBe(false);
    expect((await sink.read(batch.key, signal)).entries).toEqual(batch.entries);
    expect(await documents()).toHaveLength(2);

    const version = await store.put("a", "1", undefined);
    loseReply();
    expect(await store.put("a", "2", version)).toBeUndefined();
    expect((await store.get("a")).text).toBe("2");
  });

  it.each([
    ["never comes", hang],
    ["stalls in its body", async (_, forward) => ({ ...(await forward()), partial: "stall" })],
    ["is cut in its body", async (_, forward) => ({ ...(await forward()), partial: "cut" })],
  ])("asks again when a reply %s", async (_, fault) => {
    const { store, proxy } = await behindProxy({ connection: { requestTimeoutMs: 2000 } });
    await store.put("a", '"a whole value"', undefined);
    proxy.intercept(first("GET", fault));
    expect((await store.get("a")).text).toBe('"a whole value"');
  });

  it("gives up on a server that never answers", async () => {
    const { sink, proxy } = await behindProxy({ connection: { requestTimeoutMs: 50 } });
    proxy.intercept(hang);
    await expectFailure(sink.check(signal), SinkError, /timed out.*--request-timeout/);
  });

  it("stops a request in flight when it is told to, or is closed", async () => {
    const { sink, store, proxy } = await behindProxy({ connection: { requestTimeoutMs: 600_000 } });
    const stop = new AbortController();
    const reason = new Error("stop");
    proxy.intercept(first("PUT", () => hang(stop.abort(reason))));
    await expect(sink.create(batch, stop.signal)).rejects.toBe(reason);
    proxy.intercept(() => store.close().then(hang));
    await expect(store.get("a")).rejects.toBeInstanceOf(StateError);
  });

  it("calls a server that is down or full a failure of the run, not of its settings", async () => {
    const { sink, store, proxy } = await behindProxy();
    proxy.intercept(({ method }) => (method === "PUT" ? s3Error(507, "XMinioStorageFull") : undefined));
    await expectFailure(sink.check(signal), SinkError, /the store is full/);
    proxy.intercept(() => ({ status: 502, body: "<html>quoted-from-reply" }));
    await expectFailure(sink.check(signal), SinkError, /down or busy/);
    await proxy.close();
    await expectFailure(store.check(), StateError, /connection was refused/);
  });

  it("fails a listing that does not advance", async () => {
    const { sink, proxy } = await behindProxy();
    const page = "<IsTruncated>true</IsTruncated><NextContinuationToken>same</NextContinuationToken>";
    proxy.intercept(() => ({ status: 200, body: `<ListBucketResult>${page}</ListBucketResult>` }));
    await expectFailure(collect(sink.keys("", signal)), SinkError, /does not advance/);
  });
});

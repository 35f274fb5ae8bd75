import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { openSink } from "../../../src/destinations/open.js";
import { HttpClient } from "../../../src/net/http.js";
import { silentLog } from "../../../src/runtime.js";
import { batchOf, signal, testConnection } from "../../support/contracts/fixtures.js";
import { useEndpoint } from "../../support/servers/s3-faults.js";

const location = { kind: "s3", name: "s3://logs/feed", bucket: "logs", prefix: "feed/" };
const requests = [];

// No request leaves this file: the HTTP client is replaced by a bucket in eu-west-1.
beforeEach(() => {
  requests.length = 0;
  vi.spyOn(HttpClient.prototype, "request").mockImplementation(async (request) => {
    requests.push(request);
    const body = Buffer.alloc(0);
    if (!request.origin.includes("eu-west-1"))
      return { status: 301, headers: { "x-amz-bucket-region": "eu-west-1" }, body };
    return { status: request.method === "HEAD" ? 404 : 200, headers: { etag: '"1"' }, body };
  });
});
afterEach(() => vi.restoreAllMocks());

function open(env, connection = testConnection()) {
  useEndpoint("unset", { AWS_ENDPOINT_URL_S3: undefined, ...env });
  return openSink(location, connection);
}

describe("S3 without a custom endpoint", () => {
  // The SDK prints its notice once, so this comes first.
  it("prints no notice about the Node version", async () => {
    const warn = vi.spyOn(process, "emitWarning");
    await (await open({ AWS_REGION: "eu-west-1" })).create(batchOf("one", []), signal);
    expect(warn).not.toHaveBeenCalled();
  });

  it.each(["AWS_REGION", "AWS_DEFAULT_REGION"])("names the bucket's host in %s, with a checksum", async (name) => {
    await (await open({ [name]: "eu-west-1" })).create(batchOf("one", []), signal);
    expect(requests.at(-1)).toMatchObject({
      origin: "https://logs.s3.eu-west-1.amazonaws.com",
      headers: { "if-none-match": "*", "x-amz-checksum-crc32": expect.any(String) },
    });
  });

  it("keeps the bucket's true region for every sink, and warns once", async () => {
    const warn = vi.fn();
    const connection = testConnection({ retries: 0, log: { ...silentLog, warn } });
    for (const name of ["one", "two"]) {
      const sink = await open({ AWS_REGION: "us-east-2" }, connection);
      expect(await sink.create(batchOf(name, []), signal)).toBe(true);
    }
    const signedFor = requests.map(({ headers }) => headers.authorization.split("/")[2]);
    expect(signedFor).toEqual(["us-east-2", ...Array(4).fill("eu-west-1")]);
    expect(warn.mock.calls).toEqual([[expect.anything(), expect.stringContaining("AWS_REGION=eu-west-1")]]);
  });

  it("asks for a region before it sends anything", async () => {
    await expect((await open({})).check(signal)).rejects.toMatchObject({
      name: "UsageError",
      message: expect.stringContaining("Set AWS_REGION"),
    });
    expect(requests).toEqual([]);
  });
});

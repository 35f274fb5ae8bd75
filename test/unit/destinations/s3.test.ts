import { Readable } from "node:stream";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { openSink } from "../../../src/destinations/open.js";
import { Transport } from "../../../src/destinations/s3/transport.js";
import { batchOf, signal, testConnection } from "../../support/contracts/fixtures.js";
import { useEndpoint } from "../../support/servers/s3-faults.js";

const location = { kind: "s3", name: "s3://logs/feed", bucket: "logs", prefix: "feed/" };
const requests = [];

// No request leaves this file: the transport is replaced.
beforeEach(() => {
  requests.length = 0;
  vi.spyOn(Transport.prototype, "handle").mockImplementation(async (request) => {
    requests.push(request);
    const statusCode = request.method === "HEAD" ? 404 : 200;
    return { response: { statusCode, headers: { etag: '"1"' }, body: Readable.from([]) } };
  });
});
afterEach(() => vi.restoreAllMocks());

function open(env) {
  useEndpoint("unset", { AWS_ENDPOINT_URL_S3: undefined, ...env });
  return openSink(location, testConnection());
}

describe("S3 without a custom endpoint", () => {
  // The SDK prints its notice once, so this comes first.
  it("prints no notice about the Node version", async () => {
    const warn = vi.spyOn(process, "emitWarning");
    await open({});
    expect(warn).not.toHaveBeenCalled();
  });

  it.each(["AWS_REGION", "AWS_DEFAULT_REGION"])("names the bucket's host in %s, with a checksum", async (name) => {
    await (await open({ [name]: "eu-west-1" })).create(batchOf("one", []), signal);
    expect(requests.at(-1)).toMatchObject({
      hostname: "logs.s3.eu-west-1.amazonaws.com",
      headers: { "if-none-match": "*", "x-amz-checksum-crc32": expect.any(String) },
    });
  });

  it("asks for a region before it sends anything", async () => {
    await expect((await open({})).check(signal)).rejects.toMatchObject({
      name: "UsageError",
      message: expect.stringContaining("Set AWS_REGION"),
    });
    expect(requests).toEqual([]);
  });
});

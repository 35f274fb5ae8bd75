import { HeadObjectCommand, PutObjectCommand } from "@aws-sdk/client-s3";
import pLimit from "p-limit";
import { describe, expect, it, onTestFinished } from "vitest";
import { DamagedObjectError } from "../../src/destinations/entry.js";
import { openSink, openStore } from "../../src/destinations/open.js";
import { batchOf, collect, entriesOf, signal, testConnection } from "../support/contracts/fixtures.js";
import { describeArchiveContract } from "../support/contracts/sink.js";
import { describeStoreContract } from "../support/contracts/store.js";
import { startProxy } from "../support/proxy.js";
import { freshBucket, s3Endpoint, s3KmsKey } from "../support/servers/s3.js";
import { behindProxy, s3Error, useEndpoint } from "../support/servers/s3-faults.js";

const batch = batchOf("one", entriesOf(2));
const objectKey = `events/${batch.key}.ndjson.gz`;

describe.skipIf(!s3Endpoint)("S3", () => {
  describeArchiveContract("s3", async () => {
    const { location, documents } = await freshBucket();
    useEndpoint();
    return { sink: await openSink(location, testConnection()), arrived: documents };
  });

  for (const s3KmsKeyId of [undefined, s3KmsKey]) {
    describeStoreContract(s3KmsKeyId ? "s3 with KMS" : "s3", async () => {
      const { location } = await freshBucket();
      useEndpoint();
      return { open: () => openStore(location, testConnection({ s3KmsKeyId })) };
    });
  }

  it("sends nothing by opening", async () => {
    expect((await behindProxy()).proxy.requests).toEqual([]);
  });

  it.each(["", "a/b/", "dark web/ž+(1)*&%20/"])(
    "keeps gzip objects apart from the state under '%s'",
    async (prefix) => {
      const { sink, store, keys, text } = await behindProxy({ prefix });
      await Promise.all([sink.check(signal), store.check()]);
      await sink.create(batch, signal);
      await store.put("a/b", "{}", undefined);
      expect(await keys()).toEqual([objectKey, "state/.check", "state/a/b.json"]);
      expect(await text(objectKey)).toBe(batch.entries.map((entry) => `${entry.json}\n`).join(""));
      expect(await collect(sink.keys("", signal))).toEqual([batch.key]);
    },
  );

  it("checks with a few requests, and writes none of them under events/", async () => {
    const { sink, store, proxy } = await behindProxy();
    await sink.check(signal);
    await store.check();
    expect(proxy.requests.map((request) => request.method).join(" ")).toBe(
      "GET HEAD PUT PUT GET GET HEAD PUT GET PUT PUT DELETE",
    );
    expect(proxy.requests.filter(({ method, url }) => method === "PUT" && url.includes("events"))).toEqual([]);
  });

  it.each(["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"])("suits a compatible store named by %s", async (name) => {
    const env = ({ url }) => ({
      AWS_ENDPOINT_URL_S3: undefined,
      [name]: `${url.replace("127.0.0.1", "localhost")}/\n`,
    });
    const { sink, proxy, bucket } = await behindProxy({ env });
    await sink.create(batch, signal);
    const { url, headers } = proxy.requests.at(-1);
    expect(url).toMatch(`/${bucket}/feed/events/`);
    expect(headers.authorization).toContain("/us-east-1/s3/");
    expect(headers).toMatchObject({ "if-none-match": "*", "content-type": "application/gzip" });
    expect(Object.keys(headers).filter((header) => /checksum|trailer|content-encoding/.test(header))).toEqual([]);
  });

  it("encrypts everything that it writes with the KMS key", async () => {
    const { sink, store, client, bucket, keys } = await behindProxy({ connection: { s3KmsKeyId: s3KmsKey } });
    await Promise.all([sink.check(signal), store.check()]);
    await sink.create(batch, signal);
    await store.put("a", "2", await store.put("a", "1", undefined));
    expect(await keys()).toHaveLength(3);
    for (const key of await keys()) {
      const head = await client.send(new HeadObjectCommand({ Bucket: bucket, Key: `feed/${key}` }));
      expect(head).toMatchObject({ ServerSideEncryption: "aws:kms", SSEKMSKeyId: expect.stringContaining(s3KmsKey) });
    }
    expect((await sink.read(batch.key, signal)).entries).toEqual(batch.entries);
  });

  it("names --s3-encryption where a policy demands the header, and sends it", async () => {
    const demand = ({ method, headers }) =>
      method === "PUT" && headers["x-amz-server-side-encryption"] !== "AES256"
        ? s3Error(403, "AccessDenied")
        : undefined;
    const plain = await behindProxy();
    plain.proxy.intercept(demand);
    await expect(plain.sink.check(signal)).rejects.toThrow(/pass --s3-encryption aes256/);

    const { sink, store, proxy, client, bucket } = await behindProxy({ connection: { s3Encryption: "aes256" } });
    proxy.intercept(demand);
    await Promise.all([sink.check(signal), store.check()]);
    await sink.create(batch, signal);
    const head = await client.send(new HeadObjectCommand({ Bucket: bucket, Key: `feed/${objectKey}` }));
    expect(head.ServerSideEncryption).toBe("AES256");
    await expect(behindProxy({ connection: { s3Encryption: "aes256", s3KmsKeyId: s3KmsKey } })).rejects.toThrow(
      /not both/,
    );
  });

  it("lists beyond 1,000 keys", async () => {
    const { location, client, bucket } = await freshBucket();
    const names = Array.from({ length: 1005 }, (_, n) => `m/${String(n).padStart(4, "0")}`);
    const put = (name) => new PutObjectCommand({ Bucket: bucket, Key: `feed/events/${name}.ndjson`, Body: "\n" });
    await pLimit(8).map(names, (name) => client.send(put(name)));
    useEndpoint();
    const sink = await openSink(location, testConnection());
    onTestFinished(() => sink.close());
    expect(await collect(sink.keys("", signal))).toEqual(names);
  });

  it("calls a foreign object damaged", async () => {
    const { sink, client, bucket } = await behindProxy();
    await client.send(new PutObjectCommand({ Bucket: bucket, Key: `feed/${objectKey}`, Body: "not gzip" }));
    await expect(sink.read(batch.key, signal)).rejects.toBeInstanceOf(DamagedObjectError);
  });

  it("survives the connection that MinIO resets after a 412, even with --retries 0", async () => {
    const { location } = await freshBucket();
    useEndpoint();
    const store = await openStore(location, testConnection({ retries: 0 }));
    onTestFinished(() => store.close());
    await store.put("a", "1", undefined);
    for (let round = 0; round < 10; round++) {
      expect(await store.put("a", "2".repeat(round * 300_000 + 1), undefined)).toBeUndefined();
      expect((await store.get("a")).text).toBe("1");
    }
  });

  it("trusts an extra CA, and says so when one is needed", async () => {
    const untrusted = await behindProxy({ tls: true });
    await expect(untrusted.sink.check(signal)).rejects.toMatchObject({
      name: "UsageError",
      message: expect.stringContaining("--ca-file"),
    });
    const { sink } = await behindProxy({ tls: true, connection: ({ ca }) => ({ network: { extraCa: ca } }) });
    expect(await sink.create(batch, signal)).toBe(true);
  });

  describe.each([true, false])("with a proxy (TLS: %s)", (tls) => {
    async function through(credentials, noProxy = undefined) {
      const outer = await startProxy({ credentials: "user:proxy-secret" });
      onTestFinished(() => outer.close());
      const url = outer.url.replace("//", `//${credentials}@`);
      const connection = ({ ca }) => ({ network: { extraCa: ca, [tls ? "httpsProxy" : "httpProxy"]: url, noProxy } });
      return { outer, ...(await behindProxy({ tls, connection })) };
    }

    it.each([undefined, "127.0.0.1"])("goes through it unless NO_PROXY (%s) names the host", async (noProxy) => {
      const { outer, sink, store, documents } = await through("user:proxy-secret", noProxy);
      await store.check();
      await sink.create(batch, signal);
      expect(await documents()).toHaveLength(2);
      expect(outer.passed.length > 0).toBe(!noProxy);
    });

    it("blames the proxy for a 407, without its password", async () => {
      const { sink } = await through("user:wrong-secret");
      const error = await sink.check(signal).catch((thrown) => thrown);
      expect(error.message).toMatch(/proxy.*HTTPS_PROXY/);
      expect(error.message).not.toContain("wrong-secret");
    });
  });
});

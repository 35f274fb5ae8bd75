import { gunzipSync } from "node:zlib";
import { GetObjectCommand, ListObjectVersionsCommand, PutBucketVersioningCommand, S3Client } from "@aws-sdk/client-s3";
import { expect, onTestFinished } from "vitest";
import { bucketPlace, indexPlace } from "../job/server-places.js";
import { startFaultProxy } from "../servers/fault-proxy.js";
import { openSearchUrl, removeIndex, rest } from "../servers/opensearch.js";
import { s3Endpoint } from "../servers/s3.js";
import { s3Error } from "../servers/s3-faults.js";

// As in places.ts, and `withoutDelete()` gives the variables of a user who may not delete documents.

async function proxyBefore(server, interceptor) {
  const proxy = await startFaultProxy(server);
  onTestFinished(() => proxy.close());
  proxy.intercept(interceptor);
  return proxy.url;
}

export async function wholeBucket({ versioned = false } = {}) {
  const place = await bucketPlace();
  const { hostname: Bucket, pathname } = new URL(place.url);
  const credentials = { accessKeyId: place.env.AWS_ACCESS_KEY_ID, secretAccessKey: place.env.AWS_SECRET_ACCESS_KEY };
  const client = new S3Client({ endpoint: s3Endpoint, region: "us-east-1", forcePathStyle: true, credentials });
  const VersioningConfiguration = { Status: "Enabled" as const };
  if (versioned) await client.send(new PutBucketVersioningCommand({ Bucket, VersioningConfiguration }));

  async function read({ Key, VersionId }) {
    const { Body } = await client.send(new GetObjectCommand({ Bucket, Key, VersionId }));
    const bytes = Buffer.from(await Body.transformToByteArray());
    return (Key.endsWith(".gz") ? gunzipSync(bytes) : bytes).toString();
  }
  async function everything(Prefix = "") {
    const { Versions = [], IsTruncated } = await client.send(new ListObjectVersionsCommand({ Bucket, Prefix }));
    expect(IsTruncated).toBe(false);
    return Promise.all(Versions.map(read));
  }
  async function documentsUnder(name) {
    const lines = (await everything(`${pathname.slice(1)}/${name}/events/`)).flatMap((text) => text.split("\n"));
    return lines.filter(Boolean).map((line) => JSON.parse(line));
  }
  const refuse = ({ method, url }) =>
    method === "DELETE" && !url.includes("/state/") ? s3Error(403, "AccessDenied") : undefined;

  return {
    ...place,
    everything,
    within: (name) => ({ url: `${place.url}/${name}`, isArchive: true, documents: () => documentsUnder(name) }),
    replacing: [1, "after .*/events/project"],
    withoutDelete: async () => ({ AWS_ENDPOINT_URL_S3: await proxyBefore(s3Endpoint, refuse) }),
  };
}

export function wholeIndex() {
  const place = indexPlace();
  const within = (name) => {
    const index = `${place.index}-${name}`;
    if (name !== "{project}") onTestFinished(() => removeIndex(index));
    const documents = async () => {
      await rest("POST", `/${index}/_refresh`);
      const { hits } = await rest("POST", `/${index}/_search`, { size: 1000 });
      return (hits?.hits ?? []).map(({ _source }) => _source);
    };
    return { url: `${place.url}-${name}`, isArchive: false, documents };
  };
  // A user who may index passes as a bulk request, and is refused item by item.
  const forbidden = { errors: true, items: [{ delete: { status: 403, error: { type: "security_exception" } } }] };
  const refuse = ({ url, body }) =>
    url.startsWith(`/${place.index}/_bulk`) && gunzipSync(body).toString().startsWith('{"delete"')
      ? { status: 200, headers: { "content-type": "application/json" }, body: JSON.stringify(forbidden) }
      : undefined;

  return {
    ...place,
    everything: async () => [...(await place.stateTexts()), ...(await place.documents()).map((d) => JSON.stringify(d))],
    within,
    replacing: [1, "before .*ledger"],
    /** Longer than the default minute, which a slow machine would outlast. */
    rememberDeletions: () => rest("PUT", `/${place.index}/_settings`, { "index.gc_deletes": "1h" }),
    withoutDelete: async () => ({
      BREACHPIPE_SINK: `opensearch+${await proxyBefore(openSearchUrl, refuse)}/${place.index}`,
    }),
  };
}

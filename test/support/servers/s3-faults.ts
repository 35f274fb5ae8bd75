import { onTestFinished, vi } from "vitest";
import { openSink, openStore } from "../../../src/destinations/open.js";
import { testConnection } from "../contracts/fixtures.js";
import { startFaultProxy } from "./fault-proxy.js";
import { awsEnv, freshBucket, s3Endpoint } from "./s3.js";

/** Points the SDK in this process at an endpoint until the test ends, whatever AWS variables the developer has. */
export function useEndpoint(endpoint = s3Endpoint, overrides = {}) {
  const inherited = Object.keys(process.env).filter((name) => name.startsWith("AWS_"));
  for (const name of inherited) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries({ ...awsEnv(endpoint), ...overrides })) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** An archive and its state on a new bucket, behind a fault proxy. `connection` and `env` may be functions of it. */
export async function behindProxy({
  connection = {},
  env = {},
  tls = false,
  prefix = "feed/",
  bucket = "",
  objectLock = undefined,
} = {}) {
  const place = await freshBucket(prefix, objectLock);
  const proxy = await startFaultProxy(s3Endpoint, { tls });
  onTestFinished(() => proxy.close());
  const resolve = (value) => (typeof value === "function" ? value(proxy) : value);
  useEndpoint(proxy.url, resolve(env));
  const settings = testConnection({ retries: 2, ...resolve(connection) });
  const location = { ...place.location, bucket: bucket || place.bucket };
  const sink = await openSink(location, settings);
  const store = await openStore({ ...location, name: `${place.url}/state`, prefix: `${prefix}state/` }, settings);
  onTestFinished(async () => void (await Promise.all([sink.close(), store.close()])));
  return { ...place, proxy, sink, store };
}

export function s3Error(status, code) {
  const body = `<?xml version="1.0"?><Error><Code>${code}</Code><Message>quoted-from-reply</Message></Error>`;
  return { status, headers: { "content-type": "application/xml" }, body };
}

/** An interceptor that applies `fault` to the first `times` requests with this method. */
export function first(method, fault, times = 1) {
  let left = times;
  return (request, forward) => (request.method === method && left-- > 0 ? fault(request, forward) : undefined);
}

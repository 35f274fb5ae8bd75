import { prometheusContentType } from "prom-client";
import type { Secret } from "../config/secret.js";
import { BreachpipeError } from "../errors.js";
import { explainFailure } from "../net/errors.js";
import { HttpClient } from "../net/http.js";
import type { Network } from "../net/network.js";
import { type Measurements, render, replacesAll } from "./render.js";

interface Pushgateway {
  /** The origin and any path before `/metrics`, without a trailing slash. */
  url: string;
  network: Network;
  user?: Secret;
  password?: Secret;
}

const TIMEOUT_MS = 5000;

/** Replaces this group's metrics, in one attempt: the next run pushes again. */
export async function pushMetrics(gateway: Pushgateway, measurements: Measurements): Promise<void> {
  const { url, network, user, password } = gateway;
  const login = user && Buffer.from(`${user.value()}:${password?.value() ?? ""}`).toString("base64");
  // Only the base64 form can hold the slash of a shard.
  const labels = Object.entries(measurements.group).map(
    ([name, value]) => `/${name}@base64/${Buffer.from(value).toString("base64url")}`,
  );
  const { origin, pathname } = new URL(`${url}/metrics/job/breachpipe${labels.join("")}`);
  const failure = (why: string): BreachpipeError =>
    new BreachpipeError("metrics", `The metrics were not pushed to ${url}: ${why}`);

  const headers = { "content-type": prometheusContentType, ...(login && { authorization: `Basic ${login}` }) };
  // POST keeps the metrics that it does not name.
  const method = replacesAll(measurements) ? "PUT" : "POST";
  const body = await render(measurements);
  const http = new HttpClient({ network: { ...network, clientCertificate: undefined }, timeoutMs: TIMEOUT_MS });
  const { status } = await http
    .request({ origin, path: pathname, method, headers, body })
    .catch((error: unknown) => {
      throw failure(explainFailure(error).message.replace(", or raise --request-timeout", ""));
    })
    .finally(() => http.close());
  if (status >= 300) throw failure(`it answered ${status}. ${remedyFor(status)}`);
}

function remedyFor(status: number): string {
  if (status === 401 || status === 403) return "Check BREACHPIPE_PUSHGATEWAY_USER and BREACHPIPE_PUSHGATEWAY_PASSWORD.";
  return "Check that this is a Pushgateway's own address, and see its log.";
}

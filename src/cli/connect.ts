import type { Auth, Client } from "../api/client.js";
import { type Environment, readSecret } from "../config/credentials.js";
import { readNetwork } from "../config/network.js";
import { RESOLVERS } from "../config/option.js";
import { UsageError } from "../errors.js";
import type { Context } from "./context.js";

// So that no other command can use up the requests that sync needs. Marking a few findings by hand is as urgent.
const WITHOUT_RESERVE = ["sync", ...RESOLVERS];
const DEFAULT_RESERVE = { share: 0.1 };

export function readAuth(env: Environment): Auth {
  const token = readSecret(env, "token");
  const apiKey = readSecret(env, "apiKey");
  if (token && apiKey) throw new UsageError("Both BREACHPIPE_TOKEN and BREACHPIPE_API_KEY are given. Unset one.");
  if (token) return { token };
  if (apiKey) return { apiKey };
  throw new UsageError(
    "There are no API credentials. Set BREACHPIPE_TOKEN or BREACHPIPE_API_KEY, or name a file in its _FILE twin.",
    "credentials",
  );
}

/** Sends nothing yet. The caller closes it. */
export async function openClient({ command, settings, env, runtime, stop }: Context): Promise<Client> {
  const { baseUrl, concurrency, rateLimit, retries, quotaReserve } = settings;
  if (baseUrl === undefined) {
    throw new UsageError(
      "Say where the API is: pass --base-url, or set BREACHPIPE_BASE_URL. No account? Try: breachpipe demo",
    );
  }
  const auth = readAuth(env);
  const network = readNetwork(env, settings);
  const { createClient } = await import("../api/client.js");
  const client = createClient({
    baseUrl,
    auth,
    network,
    runtime,
    concurrency,
    rateLimit,
    rateShare: settings.shard?.count,
    retries,
    requestTimeoutMs: settings.requestTimeout,
    maxRequests: settings.maxRequests,
    quotaReserve: quotaReserve ?? (WITHOUT_RESERVE.includes(command) ? { requests: 0 } : DEFAULT_RESERVE),
    quotaReserveWasSet: quotaReserve !== undefined,
  });
  stop.requestSignal.addEventListener("abort", () => void client.close());
  return client;
}

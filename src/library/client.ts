import * as api from "../api/client.js";
import { readNetwork } from "../config/network.js";
import { fixedSecret, type Secret } from "../config/secret.js";
import { UsageError } from "../errors.js";
import { eventType } from "../findings/event-types.js";
import { browse } from "../operations/browse.js";
import { silentLog, systemRuntime } from "../runtime.js";
import { NEVER } from "../signals.js";
import { guid, misuse, option, rangeOf, refuseUnknown } from "./arguments.js";
import { toEventSummary } from "./event-summary.js";
import { clients } from "./internals.js";
import type { Client, ClientOptions } from "./types.js";

function authOf(auth: Partial<Record<"token" | "apiKey" | "user" | "password", string>> = {}): api.Auth {
  const secret = (text: unknown): Secret | undefined =>
    typeof text === "string" && text.trim() ? fixedSecret(text.trim()) : undefined;
  const [token, apiKey, user, password] = [auth.token, auth.apiKey, auth.user, auth.password].map(secret);
  if (token && !apiKey && !user) return { token };
  if (apiKey && !token && !user) return { apiKey };
  if (user && password && !token && !apiKey) return { user, password };
  throw new UsageError("auth must hold one of: token, apiKey, or user and password. None may be empty.", "credentials");
}

/** Sends nothing until it is used. Throws UsageError for an option that cannot work. */
export function createClient(options: ClientOptions): Client {
  const {
    baseUrl,
    auth,
    caFile,
    clientCertFile,
    clientKeyFile,
    concurrency,
    rateLimit,
    retries,
    maxRequests,
    quotaReserve,
    logger,
    ...rest
  } = options;
  refuseUnknown(rest, "createClient");
  const shared = {
    network: readNetwork(process.env, {
      caFile: option("caFile", caFile),
      clientCertFile: option("clientCertFile", clientCertFile),
      clientKeyFile: option("clientKeyFile", clientKeyFile),
    }),
    runtime: { ...systemRuntime, log: logger ?? silentLog },
    retries: option("retries", retries),
  };
  const source = api.createClient({
    ...shared,
    baseUrl: option("baseUrl", baseUrl ?? "") ?? "",
    auth: authOf(auth),
    concurrency: option("concurrency", concurrency),
    rateLimit: option("rateLimit", rateLimit),
    maxRequests: option("maxRequests", maxRequests),
    quotaReserve: option("quotaReserve", quotaReserve),
    quotaReserveWasSet: quotaReserve !== undefined,
  });

  const client: Client = {
    projects: ({ signal = NEVER } = {}) => source.projects(signal),

    async *events(projectId, { signal = NEVER, from, to, ...others } = {}) {
      refuseUnknown(others, "events");
      const browsing = { ...rangeOf({ from, to }), pageSize: option("pageSize"), log: shared.runtime.log, signal };
      for await (const { summaries } of browse(source, guid(projectId, "project"), browsing)) {
        yield* summaries.map(toEventSummary);
      }
    },

    async detail({ type, id }, { revealPasswords = false, signal = NEVER } = {}) {
      const [known, eventId] = [eventType(String(type)), guid(id, "event")];
      return known && source.detail(known, eventId, { revealPasswords }, signal);
    },

    async setResolved(id, resolved, { signal = NEVER } = {}) {
      // The service resolves when the field is missing.
      if (typeof resolved !== "boolean") throw misuse("resolved must be true or false.");
      await source.setResolved(guid(id, "event"), resolved, signal);
    },

    close: () => source.close(),
  };
  return clients.attach(client, { ...shared, source });
}

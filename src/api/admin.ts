import type { Secret } from "../config/secret.js";
import { checkWebhookUrl, parseService } from "../config/url.js";
import { ApiError, UsageError } from "../errors.js";
import { isObject, type JsonObject } from "../json.js";
import { ADMIN_VARIABLES } from "./options.js";
import { type Call, type ConnectionOptions, Requester } from "./requester.js";

interface AdminClientOptions extends ConnectionOptions {
  adminUrl: string;
  user: Secret;
  password: Secret;
}

export interface Token {
  id: string;
  /** The secret. */
  token: string;
}

export interface Webhook {
  url: string;
  username?: string;
  /** A secret. */
  password?: string;
}

export interface User {
  username?: string;
  tokenIds: string[];
  webhook?: Webhook;
}

/** Methods throw UsageError for a bad argument, before any request, and otherwise as those of the event client. */
export interface AdminClient {
  /** The service names the token when `id` is undefined. Sent again only when it surely had no effect. */
  createToken(id: string | undefined, signal: AbortSignal): Promise<Token>;
  getToken(id: string, signal: AbortSignal): Promise<Token>;
  deleteToken(id: string, signal: AbortSignal): Promise<void>;
  /** The user, with the ids of the tokens and with the webhook. */
  user(signal: AbortSignal): Promise<User>;
  /** Gives the webhook as the service now has it. */
  setWebhook(webhook: Webhook, signal: AbortSignal): Promise<Webhook>;
  /** Drops whatever is in flight. */
  close(): Promise<void>;
}

const RATE_LIMIT = { requests: 10, perMs: 60_000 };

const text = (value: unknown): string | undefined => (typeof value === "string" && value !== "" ? value : undefined);

/** The id is not echoed: people paste the token itself by mistake. */
export function checkTokenId(id: string): string {
  if (/^[\w-]{1,256}$/.test(id)) return id;
  throw new UsageError("A token id is 1 to 256 letters, digits, hyphens and underscores. See tokens list.", "usage");
}

function readWebhook(value: unknown): Webhook | undefined {
  if (!isObject(value)) return undefined;
  const url = text(value.url) ?? text(value["endpoint-url"]);
  return url === undefined ? undefined : { url, username: text(value.username), password: text(value.password) };
}

export function createAdminClient(options: AdminClientOptions): AdminClient {
  const { origin, root } = parseService(options.adminUrl, ADMIN_VARIABLES, "/v3/data");
  const auth = { user: options.user, password: options.password };
  const requester = new Requester(origin, auth, { ...options, concurrency: 1, rateLimit: RATE_LIMIT, burst: true });

  function send(call: Omit<Call, "endpoint">, signal: AbortSignal): Promise<JsonObject> {
    return requester.call({ ...call, endpoint: "admin", path: root + call.path }, signal);
  }

  function readToken(reply: JsonObject, asked: string | undefined, advice: string): Token {
    const [id, token] = [text(reply.id) ?? asked, text(reply.token)];
    if (id === undefined || token === undefined) throw new ApiError(`The API's reply holds no token. ${advice}`);
    requester.credentials.hide(token);
    return { id, token };
  }

  return {
    async createToken(id, signal) {
      const body = id === undefined ? {} : { id: checkTokenId(id) };
      const ifUnsure = "The token may have been created all the same: look at tokens list before you try again.";
      const reply = await send(
        { action: "create a token", method: "POST", path: "/auth/token", body, ifUnsure },
        signal,
      );
      return readToken(reply, id, ifUnsure);
    },

    async getToken(id, signal) {
      const reply = await send({ action: "get the token", path: `/auth/token/${checkTokenId(id)}` }, signal);
      return readToken(reply, id, "Check the id with tokens list.");
    },

    async deleteToken(id, signal) {
      const path = `/auth/token/${checkTokenId(id)}`;
      await send({ action: "delete the token", method: "DELETE", path, mayBeEmpty: true }, signal);
    },

    async user(signal) {
      const reply = await send({ action: "get the user", path: "/user" }, signal);
      const tokens: unknown[] = Array.isArray(reply.api_tokens) ? reply.api_tokens : [];
      const tokenIds = tokens.flatMap((token) => (isObject(token) ? (text(token.id) ?? []) : []));
      return { username: text(reply.username), tokenIds, webhook: readWebhook(reply.endpoint) };
    },

    async setWebhook({ url, username, password }, signal) {
      checkWebhookUrl(url);
      requester.credentials.hide(password ?? "");
      // The schema requires `endpoint-url`, which it does not define; the field is `url`.
      const body = { url, username, password };
      const path = "/user/subscription-endpoint";
      const webhook = readWebhook(await send({ action: "set the webhook", method: "POST", path, body }, signal));
      if (!webhook) throw new ApiError("The API's reply does not show the new webhook. Check it with webhook get.");
      return webhook;
    },

    close: () => requester.close(),
  };
}

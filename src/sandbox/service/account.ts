import { hash, randomBytes } from "node:crypto";
import { isObject, type JsonObject, parseJson } from "../../json.js";
import { ok, Refusal, type Reply, type SandboxRequest } from "./server.js";

const base64Json = (value: unknown): string => Buffer.from(JSON.stringify(value)).toString("base64url");

function jsonBody({ body }: SandboxRequest): JsonObject {
  const value = parseJson(body || "{}");
  if (!isObject(value)) throw new Refusal(400, "The body must be a JSON object.");
  return value;
}

/** The one user: its credentials, and the administrative operations on them. */
export class Account {
  /** A bearer token: a JWT. */
  readonly token: string;
  readonly apiKey: string;
  readonly adminUser = "sandbox-admin";
  readonly adminPassword: string;
  /** Secrets by token id. `apiKey` is the one named "default". */
  readonly apiKeys = new Map<string, string>();
  readonly #basic: string;
  #webhook: JsonObject | undefined;

  constructor(seed: number, tokenExpiresAt: number) {
    // They follow the seed, so that exported variables outlive a restart.
    const secret = (purpose: string): string => hash("sha256", `${purpose} ${seed}`);
    const claims = { sub: "sandbox", exp: Math.floor(tokenExpiresAt / 1000) };
    this.token = `${base64Json({ alg: "HS256", typ: "JWT" })}.${base64Json(claims)}.${secret("token").slice(0, 43)}`;
    this.apiKey = secret("key");
    this.adminPassword = secret("password").slice(0, 24);
    this.apiKeys.set("default", this.apiKey);
    this.#basic = `Basic ${btoa(`${this.adminUser}:${this.adminPassword}`)}`;
  }

  admits({ kind, headers }: SandboxRequest, tokenExpired: boolean): boolean {
    if (headers.authorization === this.#basic) return true;
    if (kind === "admin") return false;
    if (headers.authorization === `Bearer ${this.token}`) return !tokenExpired;
    return [...this.apiKeys.values()].some((key) => key === headers["x-api-key"]);
  }

  administer(request: SandboxRequest): Reply {
    const operation = `${request.method} ${request.path.slice("/v3/data".length)}`;
    if (operation === "POST /auth/token") return this.#createToken(jsonBody(request));
    if (operation === "POST /user/subscription-endpoint") return this.#setWebhook(jsonBody(request));
    if (operation === "GET /user") {
      const tokens = [...this.apiKeys.keys()].map((id) => ({ id }));
      return ok({ username: this.adminUser, api_tokens: tokens, endpoint: this.#webhook });
    }
    const id = /^(?:GET|DELETE) \/auth\/token\/([^/]+)$/.exec(operation)?.[1];
    if (id === undefined) throw new Refusal(404, "No such operation.");
    const token = this.apiKeys.get(id);
    if (token === undefined) throw new Refusal(400, "No such token.");
    if (request.method === "DELETE") this.apiKeys.delete(id);
    return ok({ id, token });
  }

  #createToken(body: JsonObject): Reply {
    const id = body.id || randomBytes(6).toString("hex");
    if (typeof id !== "string" || !/^[\w-]+$/.test(id)) throw new Refusal(400, "id must be alphanumeric.");
    if (this.apiKeys.has(id)) throw new Refusal(400, "A token with this id exists.");
    const token = randomBytes(32).toString("hex");
    this.apiKeys.set(id, token);
    return ok({ id, token });
  }

  #setWebhook({ url, username, password }: JsonObject): Reply {
    if (typeof url !== "string" || !URL.canParse(url)) throw new Refusal(400, "url must be a URL.");
    this.#webhook = { url, username, password };
    return ok(this.#webhook);
  }
}

import type { Secret } from "../config/secret.js";
import { UsageError } from "../errors.js";
import type { Runtime } from "../runtime.js";
import { DAY_MS, iso } from "../time.js";
import { ADMIN_VARIABLES } from "./options.js";
import { tokenExpiry } from "./token-expiry.js";

export type Auth = { token: Secret } | { apiKey: Secret } | { user: Secret; password: Secret };
type RequestHeaders = Readonly<Record<string, string>>;

const EXPIRY_WARNING_MS = 7 * DAY_MS;
const COMMON_HEADERS = {
  accept: "application/json, application/problem+json",
  "accept-encoding": "gzip",
  "user-agent": "breachpipe",
};

/** Turns secrets into headers, follows their rotation, and keeps them out of text. */
export class Credentials {
  /** The variables that hold them, for messages. */
  readonly variables: string;
  /** The same object until the secret changes. */
  headers: RequestHeaders;
  readonly #auth: Auth;
  readonly #runtime: Runtime;
  /** Earlier values too: a reply may echo the one that was just replaced. */
  readonly #hidden = new Set<string>();
  #warned = false;

  constructor(auth: Auth, runtime: Runtime) {
    this.#auth = auth;
    this.#runtime = runtime;
    if ("token" in auth) this.variables = "BREACHPIPE_TOKEN";
    else if ("apiKey" in auth) this.variables = "BREACHPIPE_API_KEY";
    else this.variables = ADMIN_VARIABLES;
    this.headers = this.#build();
  }

  /** After a 401 to `refused`: whether there is another value to try. */
  renew(refused: RequestHeaders): boolean {
    if (refused !== this.headers) return true;
    for (const secret of Object.values<Secret>(this.#auth)) secret.reload();
    // Compared by value: another client with the same secret may have read the file first.
    const headers = this.#build();
    if (Object.keys(headers).every((name) => headers[name] === refused[name])) return false;
    this.headers = headers;
    return true;
  }

  hide(secret: string): void {
    if (secret !== "") this.#hidden.add(secret).add(encodeURIComponent(Buffer.from(secret).toString()));
  }

  redact(text: string): string {
    const longestFirst = [...this.#hidden].sort((a, b) => b.length - a.length);
    return longestFirst.reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), text);
  }

  #build(): RequestHeaders {
    const auth = this.#auth;
    if ("apiKey" in auth) return { ...COMMON_HEADERS, "x-api-key": this.#headerValue(auth.apiKey.value()) };
    if ("token" in auth) {
      // Tokens are often copied together with their scheme.
      const token = this.#headerValue(auth.token.value().replace(/^Bearer +/i, ""));
      this.#warnOfExpiry(token);
      return { ...COMMON_HEADERS, authorization: `Bearer ${token}` };
    }
    const [user, password] = [auth.user.value(), auth.password.value()];
    if (user.includes(":")) {
      throw new UsageError("BREACHPIPE_ADMIN_USER holds a colon, which Basic authentication forbids. Check its value.");
    }
    this.hide(password);
    const pair = this.#headerValue(Buffer.from(`${user}:${password}`).toString("base64"));
    return { ...COMMON_HEADERS, authorization: `Basic ${pair}` };
  }

  #headerValue(value: string): string {
    if (!/^[ -~]+$/.test(value)) {
      throw new UsageError(
        `${this.variables} is empty, or holds a line break or another character that a header cannot carry. Copy it again, as one line.`,
      );
    }
    this.hide(value);
    return value;
  }

  #warnOfExpiry(token: string): void {
    const expiry = tokenExpiry(token);
    const now = this.#runtime.clock.now();
    if (this.#warned || expiry === undefined || expiry - now > EXPIRY_WARNING_MS) return;
    this.#warned = true;
    const time = iso(expiry);
    const message = `The API token ${expiry > now ? "expires" : "expired"} at ${time}. Put a new one in ${this.variables}.`;
    this.#runtime.log.warn({ expires_at: time }, message);
  }
}

import type { Secret } from "../config/secret.js";
import { UsageError } from "../errors.js";
import type { JsonObject } from "../json.js";
import type { ReplyHeaders } from "../net/headers.js";
import { HttpClient, type HttpOptions } from "../net/http.js";
import { retryWaitMs } from "../net/retry.js";
import type { Connection } from "./connection.js";

/** A server's answer in JSON, to a request or to one item of it. */
export interface Reply {
  status: number;
  headers?: ReplyHeaders;
  /** Empty when the reply is not a JSON object. */
  body: JsonObject;
}

/** One request with credentials. It may be repeated, so it must be safe to repeat. */
interface Call {
  /** The Authorization header, from the credentials as last read. */
  authorization(): string | undefined;
  /** What it is made from. They are read again after a refusal. */
  secrets: (Secret | undefined)[];
  /** Gives an error when there is no usable reply. Any but a UsageError is worth another attempt. */
  attempt(authorization: string | undefined): Promise<Reply | Error>;
  isUnauthorized(reply: Reply): boolean;
  isTransient(reply: Reply): boolean;
  refusal(reply: Reply): Error;
}

/** The HTTP client of a sink or a store, with the retries that all share. Those on one origin share its connections. */
export class Remote extends HttpClient {
  readonly #connection: Connection;
  #closed = false;

  constructor(connection: Connection, options: Pick<HttpOptions, "serverName" | "maxReplyBytes"> = {}) {
    super({ network: connection.network, timeoutMs: connection.requestTimeoutMs, ...options });
    this.#connection = connection;
  }

  /** Waits before retry number `attempt` (from 0), or throws the failure when there is to be none. */
  async backOff(attempt: number, failure: Error, signal?: AbortSignal, headers?: ReplyHeaders): Promise<void> {
    const { retries, log } = this.#connection;
    if (failure instanceof UsageError || attempt >= retries || this.#closed) throw failure;
    log.debug({ attempt: attempt + 1, cause: failure.message }, "Retrying a request to a destination");
    await this.pause(attempt, signal, headers);
  }

  /** The usual wait before a retry, or a longer one that the reply's headers ask for. */
  pause(attempt: number, signal?: AbortSignal, headers?: ReplyHeaders): Promise<void> {
    return this.#connection.clock.sleep(retryWaitMs(attempt, this.#connection, headers), signal);
  }

  /** Gives any reply but refused credentials or a transient failure. */
  async send(call: Call, signal?: AbortSignal): Promise<Reply> {
    for (let attempt = 0; ; attempt++) {
      const outcome = await authenticated(call);
      if (outcome instanceof Error) await this.backOff(attempt, outcome, signal);
      else if (!call.isTransient(outcome)) return outcome;
      else await this.backOff(attempt, call.refusal(outcome), signal, outcome.headers);
    }
  }

  override close(): Promise<void> {
    this.#closed = true;
    return super.close();
  }
}

/** A mounted secret can be rotated during a run, so a refusal gets one more attempt if it has changed. */
async function authenticated(call: Call): Promise<Reply | Error> {
  for (let renewed = false; ; renewed = true) {
    const header = call.authorization();
    const outcome = await call.attempt(header);
    if (outcome instanceof Error || !call.isUnauthorized(outcome)) return outcome;
    for (const secret of call.secrets) secret?.reload();
    // Another request may have been the one that reloaded it.
    if (renewed || call.authorization() === header) throw call.refusal(outcome);
  }
}

import { randomUUID } from "node:crypto";
import type { Secret } from "../../config/secret.js";
import { SinkError, UsageError } from "../../errors.js";
import { isObject, parseJson } from "../../json.js";
import { networkFailure } from "../../net/errors.js";
import type { Connection } from "../connection.js";
import { compress } from "../entry.js";
import { Remote, type Reply } from "../remote.js";
import { concernsToken, isTransient, refusal } from "./classify.js";
import type { SplunkLocation } from "./index.js";

export type Headers = Record<string, string>;

/** Acknowledgement ids count per channel and per indexer, so a channel must stay with its load balancer's cookies. */
export class Channel {
  readonly #id = randomUUID();
  readonly #cookies = new Map<string, string>();

  headers(): Headers {
    const cookie = [...this.#cookies.values()].join("; ");
    return { "x-splunk-request-channel": this.#id, ...(cookie && { cookie }) };
  }

  keepCookies({ headers }: Reply): void {
    for (const header of [headers?.["set-cookie"] ?? []].flat()) {
      const [, pair, name] = /^\s*(([^=;]+)=[^;]*)/.exec(header) ?? [];
      if (pair && name) this.#cookies.set(name, pair);
    }
  }
}

function authorization(token: Secret): string {
  // People copy the whole header value from a curl example.
  const value = token.value().replace(/^Splunk +/i, "");
  if (/^[!-~]+$/.test(value)) return `Splunk ${value}`;
  throw new UsageError("BREACHPIPE_SPLUNK_TOKEN is not a token. Give it the token's value alone, on one line.");
}

/** Requests to one HTTP Event Collector. Each gives any reply but a refused token or a transient failure. */
export class Collector {
  readonly #token: Secret;
  readonly #remote: Remote;

  constructor(
    readonly location: SplunkLocation,
    readonly connection: Connection,
  ) {
    if (!connection.splunkToken) {
      throw new UsageError(`${location.name} needs a token. Set BREACHPIPE_SPLUNK_TOKEN or its _FILE twin.`);
    }
    this.#token = connection.splunkToken;
    this.#remote = new Remote(connection, { serverName: location.serverName });
  }

  async postEvents(events: Buffer, channel: Channel | undefined, signal: AbortSignal): Promise<Reply> {
    const { compression = "gzip" } = this.connection;
    const headers = { ...channel?.headers(), ...(compression === "gzip" && { "content-encoding": "gzip" }) };
    const reply = await this.#post("event", headers, await compress(events, compression), signal);
    channel?.keepCookies(reply);
    return reply;
  }

  pollAck(ackId: number, headers: Headers, signal: AbortSignal): Promise<Reply> {
    return this.#post("ack", headers, JSON.stringify({ acks: [ackId] }), signal);
  }

  close(): Promise<void> {
    return this.#remote.close();
  }

  #post(endpoint: string, given: Headers, body: string | Buffer, signal: AbortSignal): Promise<Reply> {
    const { name, url } = this.location;
    const { origin, pathname: path } = new URL(`${url}/services/collector/${endpoint}`);
    const attempt = async (header: string | undefined): Promise<Reply | Error> => {
      const headers = { ...given, authorization: header, "content-type": "application/json" };
      try {
        const reply = await this.#remote.request({ origin, path, method: "POST", headers, body, signal });
        const json = parseJson(reply.body.toString());
        return { ...reply, body: isObject(json) ? json : {} };
      } catch (error) {
        signal.throwIfAborted();
        return networkFailure(`Cannot reach ${name}`, error, SinkError);
      }
    };
    return this.#remote.send(
      {
        authorization: () => authorization(this.#token),
        secrets: [this.#token],
        attempt,
        isUnauthorized: concernsToken,
        isTransient,
        refusal: (reply) => refusal(name, reply),
      },
      signal,
    );
  }
}

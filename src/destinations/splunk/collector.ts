import { addAbortListener } from "node:events";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import type { Dispatcher } from "undici";
import type { Secret } from "../../config/secret.js";
import { SinkError, UsageError } from "../../errors.js";
import { isObject, parseJson } from "../../json.js";
import { createDispatcher } from "../../net/dispatcher.js";
import { networkFailure } from "../../net/errors.js";
import type { Connection } from "../connection.js";
import type { SplunkLocation } from "../location.js";
import { type Exchange, sendWithRetries } from "../retry.js";
import { concernsToken, isTransient, type Reply, refusal } from "./classify.js";

const compress = promisify(gzip);

type Headers = Record<string, string>;

interface HttpReply extends Reply {
  setCookie: string | string[] | undefined;
}

interface Request {
  endpoint: "event" | "ack";
  headers: Headers;
  body: string | Buffer;
  signal: AbortSignal;
}

function authorization(token: Secret): string {
  // People copy the whole header value from a curl example.
  const value = token.value().replace(/^Splunk +/i, "");
  if (/^[!-~]+$/.test(value)) return `Splunk ${value}`;
  throw new UsageError("BREACHPIPE_SPLUNK_TOKEN is not a token. Give it the token's value alone, on one line.");
}

/** Requests to one HTTP Event Collector. Each gives any reply but a refused token or a transient failure. */
export class Collector {
  readonly name: string;
  readonly connection: Connection;
  private readonly base: URL;
  private readonly token: Secret;
  private readonly dispatcher: Dispatcher;

  constructor(location: SplunkLocation, connection: Connection) {
    if (!connection.splunkToken) {
      throw new UsageError(`${location.name} needs a token. Set BREACHPIPE_SPLUNK_TOKEN or its _FILE twin.`);
    }
    this.name = location.name;
    this.connection = connection;
    this.base = new URL(`${location.url}/services/collector/`);
    this.token = connection.splunkToken;
    this.dispatcher = createDispatcher(connection.network, location.url, { timeoutMs: connection.requestTimeoutMs });
  }

  async postEvents(text: string, headers: Headers, signal: AbortSignal): Promise<HttpReply> {
    const body = await compress(text);
    return this.send({ endpoint: "event", headers: { ...headers, "content-encoding": "gzip" }, body, signal });
  }

  pollAck(ackId: number, headers: Headers, signal: AbortSignal): Promise<HttpReply> {
    return this.send({ endpoint: "ack", headers, body: JSON.stringify({ acks: [ackId] }), signal });
  }

  async close(): Promise<void> {
    await this.dispatcher.destroy();
  }

  private send(request: Request): Promise<HttpReply> {
    const exchange: Exchange<HttpReply, string> = {
      authorization: () => authorization(this.token),
      reload: () => this.token.reload(),
      attempt: (header) => this.attempt(request, header),
      isUnauthorized: concernsToken,
      isTransient,
      refusal: (reply) => refusal(this.name, reply),
    };
    return sendWithRetries(this.connection, exchange, request.signal);
  }

  private async attempt(request: Request, header: string): Promise<HttpReply | Error> {
    // A signal of its own, or many batches at once would trip Node's listener warning.
    const signal = AbortSignal.any([request.signal]);
    let listener: Disposable | undefined;
    try {
      return await new Promise((resolve, reject) => {
        // undici notices an abort only once it has connected.
        listener = addAbortListener(signal, reject);
        this.exchange({ ...request, signal }, header).then(resolve, reject);
      });
    } catch (error) {
      signal.throwIfAborted();
      return networkFailure(`Cannot reach ${this.name}`, error, SinkError);
    } finally {
      listener?.[Symbol.dispose]();
    }
  }

  private async exchange({ endpoint, headers, body, signal }: Request, header: string): Promise<HttpReply> {
    const reply = await this.dispatcher.request({
      origin: this.base.origin,
      path: this.base.pathname + endpoint,
      method: "POST",
      headers: { ...headers, authorization: header, "content-type": "application/json" },
      body,
      signal,
    });
    const json = parseJson(await reply.body.text());
    return { status: reply.statusCode, body: isObject(json) ? json : {}, setCookie: reply.headers["set-cookie"] };
  }
}

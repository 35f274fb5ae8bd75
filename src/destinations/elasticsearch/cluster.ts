import {
  type Client,
  errors,
  type TransportRequestOptionsWithMeta,
  type TransportResult,
} from "@elastic/elasticsearch";
import type { Dispatcher } from "undici";
import { type BreachpipeError, type Failure, UsageError } from "../../errors.js";
import { isObject } from "../../json.js";
import { createDispatcher } from "../../net/dispatcher.js";
import { networkFailure } from "../../net/errors.js";
import type { Connection } from "../connection.js";
import type { ElasticLocation } from "../location.js";
import { type Exchange, sendWithRetries } from "../retry.js";
import { createClient } from "./client.js";
import { authorization, reloadCredentials } from "./credentials.js";
import { describeReply, errorType, isBlock, isTransient, type Reply } from "./reply.js";

type Call = (client: Client, options: TransportRequestOptionsWithMeta) => Promise<TransportResult>;

const toReply = ({ statusCode, body }: { statusCode?: number; body?: unknown }): Reply => ({
  status: statusCode ?? 0,
  body: isObject(body) ? body : {},
});

/** Requests about one index, with credentials, retries and our own errors. The sink and the state store share it. */
export class Cluster {
  readonly location: ElasticLocation;
  readonly connection: Connection;
  /** What to throw when running again may help. */
  readonly Failure: Failure;
  private readonly dispatcher: Dispatcher;
  private readonly client: Client;

  constructor(location: ElasticLocation, connection: Connection, Failure: Failure) {
    // Refuses unusable credentials before any request.
    authorization(connection);
    this.location = location;
    this.connection = connection;
    this.Failure = Failure;
    this.dispatcher = createDispatcher(connection.network, location.url, { timeoutMs: connection.requestTimeoutMs });
    this.client = createClient(location, this.dispatcher);
  }

  /** Gives any reply but a 401 or a transient one. The call may be repeated, so it must be safe to repeat. */
  send(call: Call, signal?: AbortSignal): Promise<Reply> {
    const exchange: Exchange<Reply, string | undefined> = {
      authorization: () => authorization(this.connection),
      reload: () => reloadCredentials(this.connection),
      attempt: (header) => this.attempt(call, header, signal),
      isUnauthorized: ({ status }) => status === 401,
      isTransient,
      refusal: (reply) => this.refusal(reply),
    };
    return sendWithRetries(this.connection, exchange, signal);
  }

  /** The error for a reply that the caller has no use for. */
  refusal(reply: Reply): BreachpipeError {
    const { name, index } = this.location;
    const answer = `${name} answered ${describeReply(reply)}`;
    if (isBlock(reply) && reply.status === 429) {
      return new this.Failure(`${answer}: the index is read-only because a disk is full. Free space and run again.`);
    }
    if (isTransient(reply)) return new this.Failure(`${answer}. Check the cluster's health and load, and run again.`);
    if (isBlock(reply)) {
      return new UsageError(`${answer}: the index is blocked. Clear the block that GET /${index}/_settings shows.`);
    }
    if (reply.status === 401) {
      return new UsageError(
        `${answer}: the credentials are missing, wrong or expired. Check BREACHPIPE_ELASTIC_API_KEY, or ` +
          "BREACHPIPE_ELASTIC_USER and BREACHPIPE_ELASTIC_PASSWORD.",
        "credentials",
      );
    }
    if (reply.status === 403) {
      return new UsageError(
        `${answer}: the credentials lack a right on ${index}. Grant those in docs/destinations/elasticsearch.md.`,
        "credentials",
      );
    }
    if (reply.status === 413) {
      return new this.Failure(`${answer}. Raise http.max_content_length, and the body limit of any proxy before it.`);
    }
    if (errorType(reply) === "index_closed_exception") {
      return new UsageError(`${answer}. Open the index with POST /${index}/_open.`);
    }
    if (errorType(reply) === "invalid_index_name_exception") return new UsageError(`${answer}. Name another index.`);
    if (errorType(reply) !== undefined) return new this.Failure(`${answer}. Look for the cause in the server's log.`);
    return new UsageError(`${answer}, but not as expected. ${this.locationAdvice()}`);
  }

  async close(): Promise<void> {
    await this.dispatcher.destroy();
  }

  private locationAdvice(): string {
    const advice = "Check that the location names the server's REST endpoint, and not a dashboard or a login page.";
    return this.location.kind === "opensearch" ? advice : `${advice} For OpenSearch, start it with opensearch+.`;
  }

  /** The client's errors hold the request and the reply, so none of them leaves this method. */
  private async attempt(call: Call, header: string | undefined, signal?: AbortSignal): Promise<Reply | Error> {
    const { name } = this.location;
    const headers = header ? { authorization: header } : {};
    try {
      // A signal of its own, or many batches at once would trip Node's listener warning.
      return toReply(await call(this.client, { meta: true, headers, signal: signal && AbortSignal.any([signal]) }));
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof errors.ResponseError) return toReply(error.meta);
      if (error instanceof errors.ProductNotSupportedError) {
        return new UsageError(`${name} is not Elasticsearch. ${this.locationAdvice()}`);
      }
      if (error instanceof errors.DeserializationError) {
        return new this.Failure(`${name} sent a reply that is not JSON. Check any proxy before it, and run again.`);
      }
      return networkFailure(`Cannot reach ${name}`, error, this.Failure);
    }
  }
}

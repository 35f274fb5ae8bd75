import { ApiError } from "../errors.js";
import type { EventType } from "../findings/event-types.js";
import type { JsonObject } from "../json.js";

export interface Project {
  /** In lower case. The service may send one that is not a GUID; no request is ever made with it. */
  id: string;
  name: string;
}

interface Metered {
  /** Called for each request that is sent, retries included. */
  onRequest?: () => void;
}

export interface EventQuery extends Metered {
  /** Epoch milliseconds, sent as whole seconds. Both ends are inclusive, as the service has them. */
  from?: number;
  to?: number;
  /** Rows asked for in a page. The service may give fewer. */
  pageSize: number;
  /** The row to start at, from 0. A service that pages by cursor may ignore it. */
  offset?: number;
}

export interface Page {
  /** As sent, less the row that was asked for again to check the join. */
  rows: unknown[];
  /** Whether another page follows. */
  more: boolean;
  /** False when rows moved, so that some may have been skipped. The first row then stands where the last page ended. */
  joined: boolean;
}

export interface Quota {
  limit?: number;
  remaining: number;
  /** Epoch milliseconds. */
  resetAt?: number;
}

export interface Usage {
  /** Requests sent, retries included. */
  requests: number;
  /** Those of them that were answered with 429. */
  throttled: number;
  /** Requests that the budget and the quota, less its reserve, still allow. Infinity when neither is known. */
  available: number;
  quota?: Quota;
  /** The service's clock minus ours: the median of the last replies' `Date`. Under 1.5 s it is 0. */
  clockOffsetMs?: number;
}

export interface DetailOptions extends Metered {
  revealPasswords: boolean;
  /** Lowers the client's own number for this call. */
  retries?: number;
  /**
   * Bounds the bytes in flight. A reply over 256 KiB is read on only once this resolves, and keeps its place among the
   * requests in flight meanwhile. `bytes` is its size where that is known, and else the cap. It is called at most once
   * for each attempt. If it rejects, so does the call, with the same reason.
   */
  admit?: (bytes: number) => Promise<void>;
}

/** A reply is over the size cap. Asking again will not help. */
export class ReplyTooLargeError extends ApiError {}

/**
 * What the job needs from the service. A signal ends waiting and retrying, with its own reason, but lets a request
 * that was sent finish, since it is paid for. Methods throw ApiError for a failure of their own, StopError when
 * requests have run out, and UsageError for refused credentials.
 */
export interface Source {
  /** The service's host name, without a port. */
  readonly host: string;
  /** Requests in flight, at most. */
  readonly concurrency: number;
  projects(signal: AbortSignal): Promise<Project[]>;
  /** Fetches a page only when it is asked for. Gives at least one. */
  eventPages(projectId: string, query: EventQuery, signal: AbortSignal): AsyncIterable<Page>;
  detail(type: EventType, id: string, options: DetailOptions, signal: AbortSignal): Promise<JsonObject>;
  usage(): Usage;
  /**
   * From now on, leaves this many requests of the quota untouched if that is more than the configured reserve. `reason`
   * follows a colon in the StopError, as in "sync needs them until the reset".
   */
  keepBack(requests: (quota: Quota) => number, reason: string): void;
}

import { backoffMs, type Runtime } from "../runtime.js";
import { type ReplyHeaders, readTime } from "./headers.js";

/** A longer Retry-After is cut to this, so that one reply cannot park a run that holds leases. */
const MAX_RETRY_AFTER_MS = 60_000;

/** Whether the same request may succeed later. */
export function isRetryableStatus(status: number): boolean {
  return status === 408 || status === 429 || status >= 500;
}

/** The wait before retry number `attempt` (from 0): the usual backoff, or the reply's Retry-After if that is longer. */
export function retryWaitMs(attempt: number, { clock, random }: Runtime, headers: ReplyHeaders = {}): number {
  const now = clock.now();
  const askedMs = (readTime(headers, "retry-after", now) ?? now) - now;
  return Math.max(backoffMs(attempt, random), Math.min(askedMs, MAX_RETRY_AFTER_MS));
}

import { StopError } from "../../errors.js";
import { iso } from "../../time.js";
import type { Quota } from "../source.js";

export type QuotaReserve = { requests: number } | { share: number };

/** Counts requests against `--max-requests` and against the quota, less its reserve. */
export class Budget {
  sent = 0;
  inFlight = 0;
  quota: Quota | undefined;
  /** A second reserve, which applies when it is the larger. */
  keptBack: { requests: (quota: Quota) => number; reason: string } | undefined;
  readonly #maxRequests: number;
  readonly #reserve: QuotaReserve;
  /** The highest count seen, which stands in for a limit that is not stated. */
  #highest = 0;
  /** How many requests had been sent when `quota` was read. */
  #readAfter = 0;
  /** For each request that ended without quota headers, and may not be in `quota` yet: `sent` at its end. */
  #unreported: number[] = [];

  constructor(maxRequests: number, reserve: QuotaReserve) {
    this.#maxRequests = maxRequests;
    this.#reserve = reserve;
  }

  get available(): number {
    return Math.max(0, Math.min(this.#maxRequests - this.sent, this.#quotaLeft() - this.inFlight));
  }

  /** Whether a request may go. False while replies in flight may still show room; throws when there is none. */
  allows(now: number): boolean {
    if (this.sent >= this.#maxRequests) {
      const message = `The budget of --max-requests ${this.#maxRequests} is spent. Run again to go on, or raise it.`;
      throw new StopError("budget", message);
    }
    if (this.#quotaLeft() > this.inFlight) return true;
    if (this.inFlight > 0) return false;
    // Once the period is over, one request finds out what the new one allows.
    if (now >= (this.quota?.resetAt ?? Infinity)) return true;
    throw this.quotaError();
  }

  quotaError(): StopError {
    const { remaining = 0, resetAt } = this.quota ?? {};
    const when = resetAt === undefined ? "when it is renewed" : `after ${iso(resetAt)}`;
    const reserved = this.#reserved();
    const stop = (message: string): StopError => new StopError("quota", message, resetAt);
    if (remaining === 0 || reserved === 0) return stop(`The API quota is spent. Run again ${when}.`);
    if (this.keptBack && reserved > this.#configuredReserve()) {
      return stop(
        `The API quota's last ${remaining} requests are kept back: ${this.keptBack.reason}. Run again ${when}.`,
      );
    }
    return stop(
      `The API quota is down to its reserve of ${reserved} requests. Run again ${when}, or lower --quota-reserve.`,
    );
  }

  /** Gives the request's number, from 1. */
  spend(): number {
    this.inFlight++;
    return ++this.sent;
  }

  settle(number: number, quota: Quota | undefined, mayHaveCounted: boolean, now: number): void {
    this.inFlight--;
    if (!quota) {
      if (this.quota && mayHaveCounted) this.#unreported.push(this.sent);
      return;
    }
    // Replies overtake each other, so a higher count is news only from a request sent after the last reading.
    const later = number > this.#readAfter;
    if (!later && quota.remaining >= (this.quota?.remaining ?? Infinity)) return;
    if (this.#unreported.length > 0) this.#unreported = this.#unreported.filter((sent) => sent >= number);
    this.quota = (quota.resetAt ?? Infinity) > now ? quota : { ...quota, resetAt: undefined };
    this.#highest = Math.max(this.#highest, quota.remaining + 1);
    this.#readAfter = this.sent;
  }

  #reserved(): number {
    return Math.max(this.#configuredReserve(), this.#keptBackReserve());
  }

  #keptBackReserve(): number {
    return Math.ceil((this.quota && this.keptBack?.requests(this.quota)) || 0);
  }

  #configuredReserve(): number {
    const reserve = this.#reserve;
    if ("requests" in reserve) return reserve.requests;
    // 0.07 * 100 is a little over 7.
    return Math.ceil(reserve.share * (this.quota?.limit ?? this.#highest) - 1e-9);
  }

  #quotaLeft(): number {
    return this.quota ? this.quota.remaining - this.#reserved() - this.#unreported.length : Infinity;
  }
}

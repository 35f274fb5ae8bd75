import { iso } from "../../time.js";
import type { QuotaLimit, RateLimit, Switches } from "../switches.js";
import { type Headers, Refusal, type RequestKind } from "./server.js";

interface Window {
  used: number;
  endsAt: number;
}

function nextMonth(now: number): number {
  const date = new Date(now);
  return Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + 1);
}

export const httpDate = (ms: number): string => new Date(ms).toUTCString();
const secondsUntil = (time: number, now: number): string => String(Math.ceil((time - now) / 1000));

/** The rate limits and the quota. */
export class Limits {
  readonly #switches: Switches;
  readonly #windows = new Map<string, Window>();

  constructor(switches: Switches) {
    this.#switches = switches;
  }

  refillQuota(): void {
    this.#windows.delete("quota");
  }

  /** Counts a request, or refuses it. Either way it adds to the reply's headers. A 429 costs no quota. */
  spend(kind: RequestKind, now: number, headers: Headers): void {
    const { adminRateLimit, rateLimit, quota } = this.#switches;
    const rate = kind === "admin" ? adminRateLimit : rateLimit;
    if (rate) this.#pace(kind === "admin" ? "admin" : "rate", rate, now, headers);
    if (!quota || kind === "admin") return;
    const window = this.#window("quota", now, quota.windowMs ? now + quota.windowMs : nextMonth(now));
    if (!this.#take("x-quota", quota, window, now, headers)) throw new Refusal(403, "The quota is spent.");
  }

  #pace(name: string, rate: RateLimit, now: number, headers: Headers): void {
    const { windowMs = 1000, retryAfter = "seconds" } = rate;
    const window = this.#window(`${name} ${windowMs}`, now, now + windowMs);
    if (this.#take("x-ratelimit", rate, window, now, headers)) return;
    if (retryAfter === "seconds") headers["retry-after"] = secondsUntil(window.endsAt, now);
    if (retryAfter === "date") {
      headers["retry-after"] = httpDate(window.endsAt + this.#switches.clockSkewMs + 999);
    }
    throw new Refusal(429, "Too many requests.");
  }

  #window(name: string, now: number, endsAt: number): Window {
    const open = this.#windows.get(name);
    if (open && now < open.endsAt) return open;
    const window = { used: 0, endsAt };
    this.#windows.set(name, window);
    return window;
  }

  /** Counts the request if the window has room, and reports the window in the headers. */
  #take(prefix: string, rule: QuotaLimit, window: Window, now: number, headers: Headers): boolean {
    const { limit, headers: format = "date" } = rule;
    const allowed = window.used < limit;
    if (allowed) window.used++;
    if (format === "none") return allowed;
    const endsAt = window.endsAt + this.#switches.clockSkewMs;
    const resets = { date: iso(endsAt), epoch: secondsUntil(endsAt, 0), seconds: secondsUntil(window.endsAt, now) };
    headers[`${prefix}-limit`] = String(limit);
    headers[`${prefix}-remaining`] = String(Math.max(0, limit - window.used));
    headers[`${prefix}-reset`] = resets[format];
    return allowed;
  }
}

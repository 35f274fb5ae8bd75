export interface RateLimit {
  requests: number;
  perMs: number;
}

/** Timers fire late. Making up for this much keeps the rate without causing a burst. */
const CATCH_UP_MS = 25;
/** Requests do not arrive as evenly as they leave. */
const PERIOD_MARGIN = 1.01;

/** Spaces requests evenly. */
export class Spacing {
  readyAt = 0;

  spend(now: number, intervalMs: number): void {
    this.readyAt = Math.max(this.readyAt, now - Math.min(CATCH_UP_MS, intervalMs * 4)) + intervalMs;
  }
}

/** Keeps to a known limit in any sliding window, which also satisfies fixed windows and token buckets. */
export class Pace {
  readonly #requests: number;
  readonly #periodMs: number;
  readonly #spacing: Spacing | undefined;
  /** When each of the last requests stops counting, as a ring. */
  readonly #freeAt: number[] = [];
  #next = 0;

  /** `requests` may be a fraction. With `burst`, they go at once while the period has room; else evenly. */
  constructor({ requests, perMs }: RateLimit, burst: boolean) {
    this.#requests = Math.max(1, Math.floor(requests));
    this.#periodMs = (perMs * PERIOD_MARGIN * this.#requests) / requests;
    this.#spacing = burst ? undefined : new Spacing();
  }

  get readyAt(): number {
    return Math.max(this.#freeAt[this.#next] ?? 0, this.#spacing?.readyAt ?? 0);
  }

  spend(now: number): void {
    this.#freeAt[this.#next] = now + this.#periodMs;
    this.#next = (this.#next + 1) % this.#requests;
    this.#spacing?.spend(now, this.#periodMs / this.#requests);
  }
}

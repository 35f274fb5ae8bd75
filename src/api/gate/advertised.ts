import type { Quota } from "../source.js";
import { type Mark, Meter, RateWindow } from "./window.js";

/** Rather than wait longer than this for a limit that may not be its own, an untried endpoint sends one request. */
const UNTRIED_ENDPOINT_WAIT_MS = 10_000;

interface Endpoint {
  meter: Meter;
  /** Whether a reply has shown which limit applies, if any. */
  known: boolean;
  window?: RateWindow;
}

/** What one request took from the counters, to be settled by its reply. */
export interface Claim {
  endpoint: Endpoint;
  mark: Mark;
  window?: RateWindow;
  windowMark?: Mark;
  /** Sent without credit, to see whether there is more. */
  probe: boolean;
}

/**
 * Paces by the X-RateLimit headers. Nothing says whether endpoints share a counter, so those that advertise the same
 * limit keep to both readings: their common one and their own.
 */
export class AdvertisedLimits {
  readonly #shards: number;
  readonly #endpoints = new Map<string, Endpoint>();
  readonly #windows = new Map<number | undefined, RateWindow>();
  #latest: RateWindow | undefined;

  constructor(shards: number) {
    this.#shards = shards;
  }

  /** When a request may go. Infinity means after a reply. */
  readyAt(name: string, now: number): number {
    const endpoint = this.#endpoint(name);
    const window = this.#windowOf(endpoint);
    if (!window) return 0;
    const { meter } = endpoint;
    if (!endpoint.known && meter.inFlight > 0) return Infinity;
    const paced = window.pace?.readyAt ?? 0;
    if (window.meter.hasCredit && meter.hasCredit) return paced;
    // Once its own reset has passed, an endpoint need not wait for other endpoints' requests to end.
    const due = window.meter.hasCredit && meter.inFlight === 0 && now >= (meter.resetAt ?? Infinity);
    if (due) return paced;
    if (window.meter.inFlight > 0) return Infinity;
    const probeAt = window.probeAt(window.meter.hasCredit ? meter : window.meter);
    // An endpoint that was never tried may have a limit of its own.
    return !endpoint.known && probeAt - now > UNTRIED_ENDPOINT_WAIT_MS ? paced : Math.max(paced, probeAt);
  }

  spend(name: string, now: number): Claim {
    const endpoint = this.#endpoint(name);
    const window = this.#windowOf(endpoint);
    const probe = window !== undefined && !(window.meter.hasCredit && endpoint.meter.hasCredit);
    window?.pace?.spend(now);
    return { endpoint, mark: endpoint.meter.spend(), window, windowMark: window?.meter.spend(), probe };
  }

  settle(claim: Claim, status: number | undefined, rate: Quota | undefined, sentAt: number, now: number): void {
    const { endpoint } = claim;
    const accepted = status !== undefined && status < 300;
    endpoint.meter.settle();
    claim.window?.meter.settle();
    if (claim.probe && (accepted || status === 429)) claim.window?.probed(accepted, now);
    if (claim.probe && accepted) {
      for (const other of this.#endpoints.values()) if (other.window === claim.window) other.meter.forget();
    }
    if (!rate) {
      // An error may come from a gateway that knows nothing of the limit.
      if (accepted) Object.assign(endpoint, { known: true, window: undefined });
      return;
    }
    const window = this.#windows.get(rate.limit) ?? new RateWindow(rate.limit, this.#shards);
    this.#windows.set(rate.limit, window);
    this.#latest = window;
    endpoint.known = true;
    endpoint.window = window;
    endpoint.meter.read(claim.mark, rate.remaining, rate.resetAt, now);
    window.meter.read(window === claim.window ? claim.windowMark : undefined, rate.remaining, rate.resetAt, now);
    window.read(rate, sentAt, now);
  }

  #windowOf(endpoint: Endpoint): RateWindow | undefined {
    return endpoint.known ? endpoint.window : this.#latest;
  }

  #endpoint(name: string): Endpoint {
    let endpoint = this.#endpoints.get(name);
    if (!endpoint) {
      endpoint = { meter: new Meter(), known: false };
      this.#endpoints.set(name, endpoint);
    }
    return endpoint;
  }
}

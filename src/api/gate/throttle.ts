import { StopError } from "../../errors.js";
import { iso } from "../../time.js";
import { Spacing } from "./pace.js";

/** A longer wait for the rate limit ends the run instead. */
export const MAX_WAIT_MS = 15 * 60_000;
/** Nothing but 429s for this long, and for this many probes, ends the run too. */
const MAX_REFUSED_MS = 2 * 60_000;
const MIN_REFUSED_PROBES = 3;
const FIRST_PAUSE_MS = 100;
const MAX_PAUSE_MS = 10_000;
/** Once the pace has grown this much without a 429, the limit is taken to be gone. */
const MAX_GROWTH = 50;
/** 30% a second. */
const MAX_CLIMB_PER_MS = 0.0003;
/** The first estimate of the rate is rough, so it doubles within this time. */
const FIRST_DOUBLING_MS = 6000;
/** Later ones double over this many pause lengths, so that the pauses which they cause cost little. */
const DOUBLING_PAUSES = 20;

/** From a 429 until a request that was sent after it is accepted. */
interface Episode {
  startedAt: number;
  /** The number of the first request that was refused, and of the last that left before the pause. */
  first: number;
  last: number;
  /** Requests between those two that were refused, although the headers showed room. */
  unexplained: number;
  /** Requests between those two that were accepted. */
  overtaking: number;
  /** Requests after the pause that were refused. */
  probes: number;
}

export function rateLimitError(retryAt: number | undefined): StopError {
  const when = retryAt === undefined ? "later" : `after ${iso(retryAt)}`;
  const message = `The API's rate limit allows no requests for now. Run again ${when}, and check what else uses these credentials.`;
  return new StopError("quota", message, retryAt);
}

/** Pauses everyone on a 429, and learns a rate from those that the headers did not announce. */
export class Throttle {
  readonly #random: () => number;
  readonly #spacing = new Spacing();
  #pausedUntil = 0;
  #episode: Episode | undefined;
  #givenUpUntil = 0;
  /** Since the last episode. */
  #since: number | undefined;
  #accepted = 0;
  /** The learnt rate, in requests a millisecond, and how many requests it takes to double. */
  #base = Infinity;
  #doubling = 1;
  /** The best average from one episode to the next, which no limit can be below. */
  #proven = 0;

  constructor(random: () => number) {
    this.#random = random;
  }

  /** When a request may go. Infinity means after a reply. */
  readyAt(now: number, inFlight: number): number {
    if (now < this.#givenUpUntil) throw rateLimitError(undefined);
    if (!this.#episode) return Math.max(this.#pausedUntil, this.#spacing.readyAt);
    // One request finds out whether the pause was long enough.
    return inFlight > 0 ? Infinity : this.#pausedUntil;
  }

  spend(now: number): void {
    this.#since ??= now;
    if (this.#base !== Infinity) this.#spacing.spend(now, 1 / this.#rate());
  }

  /** `sent` is the number of the last request that has left. */
  refused(number: number, sent: number, explained: boolean, retryAt: number | undefined, now: number): void {
    this.#episode ??= { startedAt: now, first: number, last: sent, unexplained: 0, overtaking: 0, probes: 0 };
    const episode = this.#episode;
    if (number > episode.last) episode.probes++;
    else if (!explained) episode.unexplained++;
    const backoff = Math.min(MAX_PAUSE_MS, FIRST_PAUSE_MS * 1.5 ** episode.probes) * (1 + this.#random() / 4);
    this.#pausedUntil = Math.max(this.#pausedUntil, retryAt ?? 0, now + backoff);
    if (episode.probes >= MIN_REFUSED_PROBES && now - episode.startedAt >= MAX_REFUSED_MS) {
      this.#givenUpUntil = now + MAX_REFUSED_MS;
    }
  }

  accepted(number: number, sentAt: number): void {
    const episode = this.#episode;
    if (episode && number > episode.last) {
      this.#learn(episode, sentAt);
      this.#episode = undefined;
      this.#since = sentAt;
      this.#accepted = 0;
    } else if (episode && number > episode.first) episode.overtaking++;
    this.#accepted++;
    if (this.#rate() > this.#base * MAX_GROWTH) this.#base = Infinity;
  }

  /** Rises slowly near the rate that was refused, then fast. It rises by accepted requests, since idle time proves nothing. */
  #rate(): number {
    const progress = this.#accepted / this.#doubling;
    return this.#base + Math.min(this.#base * (progress / 4 + progress ** 4), this.#accepted * MAX_CLIMB_PER_MS);
  }

  #learn({ startedAt, unexplained, overtaking }: Episode, now: number): void {
    const paced = this.#base !== Infinity;
    // A stray 429 among accepted requests is no reason to start pacing.
    if (this.#accepted === 0 || (paced ? unexplained === 0 : unexplained - overtaking < 2)) return;
    const pauseMs = Math.max(FIRST_PAUSE_MS, now - startedAt);
    const heldMs = startedAt - (this.#since ?? startedAt);
    const average = this.#accepted / (heldMs + pauseMs);
    const refused = this.#rate();
    if (!paced) {
      // Retry-After is rounded up, so the window that the burst filled may be as short as the pause.
      this.#base = (0.85 * this.#accepted) / Math.max(heldMs, pauseMs);
      this.#doubling = this.#base * (FIRST_DOUBLING_MS + pauseMs);
      this.#proven = 0;
    } else if (refused < 0.7 * this.#proven) {
      // Refused well below a rate that worked: the limit has changed, or slowing down is no cure.
      this.#base = Infinity;
    } else {
      // A 429 comes late, so the faster the rate was climbing, the further it has overshot.
      const afterHold = Math.min(0.85 * refused, Math.max(0.65 * refused, (0.95 * this.#accepted) / heldMs));
      // The pause may have wasted half of what the service allowed, so the average can be that much too low.
      this.#base = heldMs > 2 * pauseMs ? afterHold : Math.min(0.8 * refused, 2 * average);
      this.#doubling = this.#base * DOUBLING_PAUSES * Math.max(1000, pauseMs);
      this.#proven = Math.max(this.#proven, average);
    }
  }
}

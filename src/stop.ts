import { StopError } from "./errors.js";

// Kubernetes kills 30 s after its SIGTERM, and we promise to be gone in 20.
const STAGES = { requests: 10_000, writes: 15_000, work: 18_000, output: 19_000 };
const HURRIED = { requests: 0, writes: 0, work: 1000, output: 1500 };
// npm passes on the Ctrl-C that the terminal has sent to us as well.
const ECHO_MS = 100;

type Stage = keyof typeof STAGES;

/** Ends a run in stages, each giving up more than the one before. Every signal's reason is the first StopError. */
export class Stop {
  readonly #begun = new AbortController();
  readonly #stages: Record<Stage, AbortController> = {
    requests: new AbortController(),
    writes: new AbortController(),
    work: new AbortController(),
    output: new AbortController(),
  };
  readonly #cleanups: (() => void)[] = [];
  #signalledAt: number | undefined;

  /** Start nothing new, and keep what was fetched. */
  readonly signal: AbortSignal = this.#begun.signal;
  /** Give up on API requests in flight. */
  readonly requestSignal: AbortSignal = this.#stages.requests.signal;
  /** Give up on sink writes too. */
  readonly killSignal: AbortSignal = this.#stages.writes.signal;

  /** A stop that begins when `parent` aborts. Close it when the run has ended. */
  static following(parent: AbortSignal | undefined): Stop {
    const stop = new Stop();
    const begin = (): void => stop.#begin(new StopError("signal", "Stopped with work left. Run again."));
    if (parent?.aborted) begin();
    parent?.addEventListener("abort", begin);
    stop.#cleanups.push(() => parent?.removeEventListener("abort", begin));
    return stop;
  }

  /** Cancels the stages to come, so that they do not keep the process alive. */
  close(): void {
    for (const cleanup of this.#cleanups) cleanup();
  }

  /** Call it for each SIGTERM and SIGINT. The second one hurries. */
  signalled(name: string): void {
    const now = Date.now();
    if (this.#signalledAt !== undefined && now - this.#signalledAt > ECHO_MS) this.#schedule(HURRIED);
    this.#signalledAt ??= now;
    this.#begin(new StopError("signal", `Stopped by ${name} with work left. Run it again to go on.`));
  }

  outOfTime(): void {
    this.#begin(new StopError("runtime", "Stopped at --max-runtime with work left. Run it again to go on."));
  }

  /** Resolves, with the reason of the stop, when it is time to abandon the work or the unwritten output. */
  abandon(stage: "work" | "output"): Promise<StopError> {
    const { signal } = this.#stages[stage];
    return new Promise((resolve) => {
      if (signal.aborted) resolve(signal.reason);
      else signal.addEventListener("abort", () => resolve(signal.reason));
    });
  }

  #begin(reason: StopError): void {
    if (this.signal.aborted) return;
    this.#begun.abort(reason);
    this.#schedule(STAGES);
  }

  #schedule(delays: Record<Stage, number>): void {
    for (const [stage, controller] of Object.entries(this.#stages)) {
      const timer = setTimeout(() => controller.abort(this.signal.reason), delays[stage as Stage]);
      this.#cleanups.push(() => clearTimeout(timer));
    }
  }
}

/**
 * Room for a reply at the 16 MiB cap beside eight open batches of under 2 MiB, so that no reply waits for a batch that
 * is not yet being written. Parsing and mapping take several times a reply's size for a moment.
 */
const MAX_BYTES = 32 * 2 ** 20;

/** One item's share of the memory, from its reply's first bytes until its batch is committed. */
export interface Reservation {
  /** Gives up what it holds, and waits until there is room for this much. */
  take(bytes: number): Promise<void>;
  /** Keeps no more than this. */
  shrinkTo(bytes: number): void;
}

/** Bounds the bytes of the large details that one run holds, across all its partitions. First come, first served. */
export class MemoryBudget {
  #used = 0;
  readonly #waiting: { bytes: number; admit(): void }[] = [];

  reserve(): Reservation {
    let held = 0;
    const shrinkTo = (bytes: number): void => {
      if (bytes >= held) return;
      this.#used -= held - bytes;
      held = bytes;
      this.#admitWaiting();
    };
    const take = (bytes: number): Promise<void> =>
      new Promise((resolve) => {
        shrinkTo(0);
        const admit = (): void => {
          held = bytes;
          resolve();
        };
        this.#waiting.push({ bytes, admit });
        this.#admitWaiting();
      });
    return { take, shrinkTo };
  }

  #admitWaiting(): void {
    for (
      let [next] = this.#waiting;
      next && (this.#used === 0 || this.#used + next.bytes <= MAX_BYTES);
      [next] = this.#waiting
    ) {
      this.#waiting.shift();
      this.#used += next.bytes;
      next.admit();
    }
  }
}

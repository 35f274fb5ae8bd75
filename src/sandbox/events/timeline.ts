import type { SandboxProject } from "../data/recipes.js";
import { countWhile, type History, type Position, type StoredEvent } from "./history.js";

const precedes = (a: Position, b: Position): boolean =>
  a.storedAt < b.storedAt || (a.storedAt === b.storedAt && a.serial < b.serial);

/** A project's events at one moment, in ascending order. Each call takes logarithmic time. */
export interface SortedEvents {
  length: number;
  /** How many events come before a position. */
  rank(position: Position): number;
  at(rank: number): StoredEvent;
}

/** The serial numbers that a project takes from the history: `first`, then every `stride`th. */
export interface Share {
  first: number;
  stride: number;
}

/** One project's events: its share of the history, less those taken out, merged with those put in. */
export class Timeline {
  readonly project: SandboxProject;
  readonly #history: History;
  readonly #share: Share | undefined;
  /** Indexes into the share, ascending. */
  readonly #hidden: number[] = [];
  readonly #inserted: StoredEvent[] = [];

  constructor(project: SandboxProject, history: History, share?: Share) {
    this.project = project;
    this.#history = history;
    this.#share = share;
  }

  insert(event: StoredEvent): void {
    this.#inserted.splice(this.#insertedBefore(event), 0, event);
  }

  remove(event: StoredEvent): void {
    const at = this.#insertedBefore(event);
    if (this.#inserted[at] === event) {
      this.#inserted.splice(at, 1);
    } else if (this.#share) {
      const index = (event.serial - this.#share.first) / this.#share.stride;
      this.#hidden.splice(this.#hiddenBefore(index), 0, index);
    }
  }

  eventsAt(now: number): SortedEvents {
    const { first, stride } = this.#share ?? { first: 0, stride: 1 };
    const size = this.#share ? Math.ceil((this.#history.size(now) - first) / stride) : 0;
    const hidden = this.#hidden;
    const inserted = this.#inserted;
    const computedBefore = (position: Position): number => {
      const index = countWhile(size, (n) => precedes(this.#history.position(first + n * stride), position));
      return index - this.#hiddenBefore(index);
    };
    const insertedRank = (n: number): number => n + computedBefore(inserted[n] as StoredEvent);
    return {
      length: size - this.#hiddenBefore(size) + inserted.length,
      rank: (position) => computedBefore(position) + this.#insertedBefore(position),
      at: (rank) => {
        const passed = countWhile(inserted.length, (n) => insertedRank(n) < rank);
        const candidate = inserted[passed];
        if (candidate && insertedRank(passed) === rank) return candidate;
        const shown = rank - passed;
        const index = shown + countWhile(hidden.length, (n) => (hidden[n] as number) - n <= shown);
        return this.#history.event(first + index * stride, this.project);
      },
    };
  }

  #insertedBefore(position: Position): number {
    return countWhile(this.#inserted.length, (n) => precedes(this.#inserted[n] as StoredEvent, position));
  }

  #hiddenBefore(index: number): number {
    return countWhile(this.#hidden.length, (n) => (this.#hidden[n] as number) < index);
  }
}

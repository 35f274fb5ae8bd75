export function seededRandom(seed: number) {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    const again = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((again ^ (again >>> 16)) >>> 0) / 2 ** 32;
  };
}

/** The choices from which a scenario is made. */
export class Dice {
  #random: () => number;

  constructor(seed: number) {
    this.#random = seededRandom(seed);
  }

  between(min: number, max: number) {
    return min + Math.floor(this.#random() * (max - min + 1));
  }

  oneIn(count: number) {
    return this.between(1, count) === 1;
  }

  pick<T>(...choices: T[]) {
    return choices[this.between(0, choices.length - 1)];
  }

  /** Calls one of the makers, each as often as its weight says. */
  weighted<T>(...choices: [weight: number, make: () => T][]) {
    return this.pick(...choices.flatMap(([weight, make]) => Array(weight).fill(make)))() as T;
  }

  several<T>(min: number, max: number, make: () => T) {
    return Array.from({ length: this.between(min, max) }, make);
  }
}

import type { Client } from "../api/client.js";
import type { Normalizer } from "../findings/normalizer.js";
import type { Network } from "../net/network.js";
import type { Runtime } from "../runtime.js";
import { misuse } from "./arguments.js";

/** Keeps the inner half of a public object out of reach, so that it is free to change. */
class Internals<Inner> {
  readonly #inner = new WeakMap<object, Inner>();

  constructor(private readonly complaint: string) {}

  attach<Outer extends object>(outer: Outer, inner: Inner): Outer {
    this.#inner.set(outer, inner);
    return outer;
  }

  of(outer: object): Inner {
    const inner = this.#inner.get(outer);
    if (!inner) throw misuse(this.complaint);
    return inner;
  }
}

/** What a job takes over from its client. */
interface Connected {
  source: Client;
  network: Network;
  runtime: Runtime;
  retries: number;
}

export const clients = new Internals<Connected>("client must come from createClient.");
export const normalizers = new Internals<Normalizer>("normalizer must come from createNormalizer.");

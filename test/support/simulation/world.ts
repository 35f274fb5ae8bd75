import type { Batch, Entry } from "../../../src/destinations/sink.js";
import { createNormalizer } from "../../../src/findings/normalizer.js";
import { silentLog } from "../../../src/runtime.js";
import { DAY_MS } from "../../../src/time.js";
import { type Fault, Process } from "./process.js";
import { guid, ModelService } from "./service.js";
import { VirtualTime } from "./time.js";

export const START = Date.parse("2026-03-02T12:00:00Z");
export type SinkName = "archive" | "mirror" | "index" | "stream";

export function seededRandom(seed: number) {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    const again = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((again ^ (again >>> 16)) >>> 0) / 2 ** 32;
  };
}

const nothing = async () => {};

/** A service, a state store and sinks in memory, on virtual time, for the real pipeline to run in. */
export class World {
  time = new VirtualTime(START);
  service = new ModelService();
  values = new Map<string, { text: string; version: string }>();
  archives = { archive: new Map<string, Entry[]>(), mirror: new Map<string, Entry[]>() };
  index = new Map<string, Entry>();
  stream: { entry: Entry; by: Process }[] = [];
  warnings: string[] = [];
  random: () => number;
  #versions = 0;

  constructor(
    public sinks: SinkName[] = ["archive"],
    { seed = 1, projects = 1 } = {},
  ) {
    this.random = seededRandom(seed);
    this.service.projects = Array.from({ length: projects }, (_, index) => guid(index + 1));
  }

  /** A new process, and the job that it runs. */
  spawn({ faults = [] as Fault[], budget = Infinity, skewMs = 0, ...options } = {}) {
    const process = new Process(this.time, this.random, faults, skewMs);
    const log = { ...silentLog, warn: (_fields: unknown, message: string) => void this.warnings.push(message) };
    const job = {
      source: this.service.client(process, budget),
      state: this.#store(process),
      sinks: this.sinks.map((name) => this.sink(process, name)),
      normalizer: createNormalizer({ secrets: "mask", dropFields: [], alertMaxAgeMs: 7 * DAY_MS }),
      runtime: { clock: process.clock, random: this.random, log },
      signal: process.stop.signal,
      leaseTtlMs: 6000,
      ...options,
    };
    return { process, job };
  }

  /** Runs a command to its end. Undefined if its process crashed. */
  run<T>(command: (job: ReturnType<World["spawn"]>["job"]) => Promise<T>, options = {}) {
    const { process, job } = this.spawn(options);
    return this.time.run(Promise.race([command(job), process.crashed])) as Promise<T>;
  }

  archived(name: "archive" | "mirror" = "archive") {
    return [...this.archives[name].values()].flat();
  }

  sink(process: Process, name: SinkName) {
    const common = { name, check: nothing, close: nothing };
    if (name === "archive" || name === "mirror") return { ...common, ...this.#archive(process, name) };
    const write = (effect: (entries: Entry[]) => { index: number; reason: string }[]) => (batch: Batch) =>
      process.operate(name, "write", () => effect(batch.entries));
    if (name === "stream") {
      const append = (entries: Entry[]) => {
        this.stream.push(...entries.map((entry) => ({ entry, by: process })));
        return [];
      };
      return { ...common, write: write(append) };
    }
    const lookup = (ids: string[]) =>
      process.operate(name, "lookup", () => ids.flatMap((id) => this.index.get(id) ?? []));
    return {
      ...common,
      lookup,
      write: write((entries) => entries.flatMap((entry, index) => this.#upsert(entry, index))),
    };
  }

  #upsert(entry: Entry, index: number) {
    if (this.service.events.find(({ id }) => id === entry.id)?.refused) return [{ index, reason: "mapping" }];
    if (entry.observedAt >= (this.index.get(entry.id)?.observedAt ?? 0)) this.index.set(entry.id, entry);
    return [];
  }

  #archive(process: Process, name: "archive" | "mirror") {
    const objects = this.archives[name];
    return {
      create: ({ key, entries }: Batch) =>
        process.operate(name, "create", () => !objects.has(key) && Boolean(objects.set(key, entries))),
      read: (key: string) =>
        process.operate(name, "read", () => (objects.has(key) ? { key, entries: objects.get(key) ?? [] } : undefined)),
      async *keys(prefix: string) {
        yield* await process.operate(name, "keys", () =>
          [...objects.keys()].filter((key) => key.startsWith(prefix)).sort(),
        );
      },
    };
  }

  #store(process: Process) {
    const { values } = this;
    const put = (key: string, text: string, expected?: string) => {
      if (values.get(key)?.version !== expected) return undefined;
      const version = String(++this.#versions);
      values.set(key, { text, version });
      // A client that retries after a lost reply sees a conflict with its own write.
      return this.random() < 0.02 ? undefined : version;
    };
    return {
      name: "state",
      check: nothing,
      close: nothing,
      get: (key: string) => process.operate("state", `get ${key}`, () => values.get(key)),
      put: (key: string, text: string, version?: string) =>
        process.operate("state", `put ${key}`, () => put(key, text, version)),
      delete: (key: string) => process.operate("state", `delete ${key}`, () => void values.delete(key)),
      list: () => {
        throw new Error("Correctness must not depend on listing the state");
      },
    };
  }
}

import type { Entry } from "../../../src/destinations/sink.js";
import { SinkError } from "../../../src/errors.js";
import { createNormalizer } from "../../../src/findings/normalizer.js";
import { silentLog } from "../../../src/runtime.js";
import { DAY_MS } from "../../../src/time.js";
import { type Fault, Process } from "./process.js";
import { seededRandom } from "./random.js";
import { guid, ModelService, short } from "./service.js";
import { archive, index, stream } from "./sinks.js";
import { VirtualTime } from "./time.js";

export const START = Date.parse("2026-03-02T12:00:00Z");

/** Two archives, a sink that keeps one document for each event, and one that only appends. */
export const SINKS = ["archive", "mirror", "index", "stream"] as const;
export type SinkName = (typeof SINKS)[number];
export const isArchive = (sink: string): sink is "archive" | "mirror" => sink === "archive" || sink === "mirror";

export type Values = Map<string, { text: string; version: string }>;

/** The state of its event that a document shows. */
export const versionOf = ({ json }: Entry) => Number(/"tags":\["v(\d+)"/.exec(json)?.[1]);

const nothing = async () => {};
const normalizer = createNormalizer({ secrets: "mask", dropFields: [], alertMaxAgeMs: 7 * DAY_MS });

/** A service, a state store and sinks in memory, on virtual time, for the real pipeline to run in. */
export class World {
  time = new VirtualTime(START);
  service = new ModelService();
  values: Values = new Map();
  archives = { archive: new Map<string, Entry[]>(), mirror: new Map<string, Entry[]>() };
  notes = { archive: new Map<string, string>(), mirror: new Map<string, string>() };
  index = new Map<string, Entry>();
  stream: { entry: Entry; by: Process }[] = [];
  /** Every document that a sink stored, in order. */
  writes: { sink: SinkName; route?: string; entry: Entry; by: Process }[] = [];
  /** The name under which the job knows each sink. */
  addresses = Object.fromEntries(SINKS.map((sink) => [sink, sink as string]));
  /** By project. With routes, every sink is routed. The routes share its store, and each sees only its projects' part. */
  routes: Record<string, string> | undefined;
  /** The sinks whose every call fails. With routes, only that of the first project does. */
  down = new Set<SinkName>();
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

  /** A new process, and the job that it runs. `values` is its state, and `into` its sinks. */
  spawn({
    faults = [] as Fault[],
    budget = Infinity,
    skewMs = 0,
    serviceSkewMs = 0,
    hidden = [] as string[],
    lie = undefined,
    values = this.values,
    into = this.sinks,
    ...options
  } = {}) {
    const process = new Process(this.time, this.random, faults, skewMs);
    const warn = (_fields: unknown, message: string) => {
      this.warnings.push(message);
      process.trace?.(`warns: ${message}`);
    };
    const job = {
      source: this.service.client(process, { budget, serviceSkewMs, hidden, lie }, skewMs),
      state: this.#store(process, values),
      sinks: into.map((name) => this.sink(process, name)),
      normalizer,
      runtime: { clock: process.clock, random: this.random, log: { ...silentLog, warn } },
      signal: process.stop.signal,
      leaseTtlMs: 6000,
      routes: this.routes,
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

  /** The documents that a sink holds. */
  contents(sink: SinkName) {
    if (isArchive(sink)) return this.archived(sink);
    return sink === "index" ? [...this.index.values()] : this.stream.map(({ entry }) => entry);
  }

  sink(process: Process, sink: SinkName) {
    if (!this.routes) return this.#open(process, sink);
    const opened = {};
    const open = async (route: string) => {
      opened[route] ??= this.#open(process, sink, route);
      return opened[route];
    };
    return { name: `${this.addresses[sink]}/{project}`, open, close: nothing };
  }

  #open(process: Process, sink: SinkName, route?: string) {
    const name = this.addresses[sink] + (route ? `/${route}` : "");
    const sees = (project: string) => this.routes?.[project] === route;
    const check = async () => {
      if (!this.down.has(sink) || !sees(this.service.projects[0])) return;
      process.struck.push({ kind: "down", target: sink });
      process.trace?.(`${sink} is down`);
      throw new SinkError(`${name} is down`);
    };
    const call = async <T>(operation: string, effect: () => T) => {
      await check();
      return process.operate(sink, operation, effect);
    };
    const note = (entry: Entry) => {
      this.writes.push({ sink, route, entry, by: process });
      process.trace?.(`  ${sink} stores ${short(entry.id)}v${versionOf(entry)} as revision ${entry.revision}`);
    };
    const methods = { archive, mirror: archive, index, stream }[sink](this, sink, {
      call,
      note,
      sees,
      route,
      by: process,
    });
    return { name, check, close: nothing, ...methods };
  }

  #store(process: Process, values: Values) {
    const put = (key: string, text: string, expected?: string) => {
      if (values.get(key)?.version !== expected) return undefined;
      const version = String(++this.#versions);
      values.set(key, { text, version });
      process.trace?.(`  value ${text}`);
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
      list: (prefix: string) =>
        process.operate("state", `list ${prefix}`, () => [...values.keys()].filter((key) => key.startsWith(prefix))),
    };
  }
}

import type { Entry } from "../../../src/destinations/sink.js";
import { listFailures } from "../../../src/operations/failures.js";
import { status } from "../../../src/operations/status.js";
import { silentLog } from "../../../src/runtime.js";
import { collect } from "./lists.js";
import { markOf } from "./service.js";
import { SINKS, type SinkName, type Values, type World } from "./world.js";

/** A copy of the state and the sinks at one instant. The state is read only as a user can: by its commands. */
export class Moment {
  at: number;
  down: Set<SinkName>;
  contents: Record<SinkName, Entry[]>;
  objects: Record<string, Entry[][]>;
  #values: Values;
  #status;
  #queue;

  constructor(world: World) {
    this.at = world.time.now;
    this.down = new Set(world.down);
    this.contents = Object.fromEntries(SINKS.map((sink) => [sink, world.contents(sink)]));
    this.objects = { archive: [...world.archives.archive.values()], mirror: [...world.archives.mirror.values()] };
    this.#values = new Map(world.values);
  }

  /** The sink's document of this event with the highest revision. */
  newest(sink: SinkName, id: string) {
    let newest: Entry | undefined;
    for (const entry of this.contents[sink])
      if (entry.id === id && entry.revision >= (newest?.revision ?? 0)) newest = entry;
    return newest;
  }

  stateHolds(text: string) {
    return [...this.#values.values()].some((value) => value.text.includes(text));
  }

  stateHoldsSummary(id: string) {
    return this.stateHolds(markOf(id));
  }

  status() {
    this.#status ??= status(this.#job());
    return this.#status;
  }

  /** The failure queue, by event id. */
  queue(): Promise<Map<string, object>> {
    this.#queue ??= this.status().then(async ({ exists }) => {
      const failures = exists ? await collect(listFailures(this.#job())) : [];
      return new Map(failures.map((failure) => [failure.id, failure]));
    });
    return this.#queue;
  }

  /** Whether no batch is open, no item queued and no sink owed anything. */
  async isSettled() {
    const { projects, owed = [] } = await this.status();
    return (
      owed.length === 0 && projects.every((project) => project.failed + project.parked + project.pending_batches === 0)
    );
  }

  #job() {
    return {
      state: { name: "state", get: async (key: string) => this.#values.get(key) },
      runtime: { clock: { now: () => this.at }, random: () => 0, log: silentLog },
    };
  }
}

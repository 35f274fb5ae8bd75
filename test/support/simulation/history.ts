import { BreachpipeError } from "../../../src/errors.js";
import { outcomeOf } from "../../../src/result.js";
import { COMMANDS } from "./commands.js";
import { HAPPENINGS } from "./happenings.js";
import { Moment } from "./moment.js";
import type { Process } from "./process.js";
import type { Scenario, Step } from "./scenario.js";
import type { ModelEvent } from "./service.js";
import { type SinkName, START, World } from "./world.js";

/** One process of a history, with the settings that it started with. */
export interface Run {
  name: string;
  step: Step;
  process: Process;
  sinks: SinkName[];
  addresses: Record<string, string>;
  filters: object;
  /** What an `erase` was given. */
  value?: string;
  before: Moment;
  after: Moment;
  /** Undefined if it crashed. */
  result: object | undefined;
  ended: Promise<void>;
}

/** All that was ever true of an event at the service. */
export interface Life {
  event: ModelEvent;
  risks: string[];
  states: { version: number; risk: string; since: number }[];
  removedAt: number;
}

/** Plays steps in a world, and keeps the record from which the checks know what to expect. It checks nothing. */
export class History {
  world: World;
  filters = {};
  runs: Run[] = [];
  lives = new Map<string, Life>();
  /** When the job's settings were changed. From the first time on, every run accepts changes. */
  changes: number[] = [];
  /** The ids of events that `failures drop` was given, that a sink lost, and that another state archived. */
  dropped = new Set<string>();
  lost = new Set<string>();
  foreign = new Set<string>();
  /** When each sink came back. */
  recoveries: { sink: SinkName; at: number }[] = [];
  /** The process of the job that has another state. */
  stranger: Process | undefined;
  /** The kinds of step that took effect, and of check whose conditions were met. */
  seen = new Set<string>();

  constructor(
    public scenario: Scenario,
    private trace?: (line: string) => void,
  ) {
    this.world = new World(scenario.sinks, { seed: scenario.seed, projects: 2 });
    const { service } = this.world;
    service.order = scenario.order;
    this.world.routes =
      scenario.routes && Object.fromEntries(service.projects.map((id, index) => [id, scenario.routes[index]]));
    for (const event of scenario.events) this.add(event, -Infinity);
  }

  async play(steps: Step[]) {
    for (const step of steps) {
      await (step.after === "quiet" ? this.quiet() : this.world.time.sleep(step.after));
      if (step.act in COMMANDS) this.start(step);
      else await this.#happen(step);
    }
    await this.quiet();
  }

  /** Runs a command to its end, with nothing beside it. */
  async perform(step: Partial<Step>) {
    await this.world.time.run(this.play([{ after: "quiet", ...step } as Step]));
    return this.runs.at(-1);
  }

  async quiet() {
    await Promise.all(this.runs.map(({ ended }) => ended));
    await this.world.time.sleep(1);
  }

  start(step: Step) {
    this.runs.push(this.spawn(step));
    this.seen.add(step.act);
  }

  spawn(step: Step, options = {}) {
    const { world, scenario, filters } = this;
    const { faults, budget, skewMs, serviceSkewMs, lie, hidden = [], into = world.sinks } = step;
    const { process, job } = world.spawn({
      ...{ faults, budget, skewMs, serviceSkewMs, lie, into, filters },
      hidden: hidden.map((index) => world.service.projects[index]),
      batchSize: scenario.batchSize,
      pageSize: scenario.pageSize,
      acceptChanges: this.changes.length > 0,
      ...options,
    });
    const name = `${step.act}#${this.runs.length}`;
    if (this.trace) process.trace = (line) => this.#print(`${name} ${line}`);
    process.trace?.(`STARTS ${JSON.stringify(step)}`);
    const run = {
      name,
      step,
      process,
      sinks: into,
      addresses: world.addresses,
      filters,
      before: new Moment(world),
    } as Run;
    const command = COMMANDS[step.act](job, run, this).catch((error) =>
      error instanceof BreachpipeError ? outcomeOf(error) : { reason: "internal", message: error.stack },
    );
    run.ended = Promise.race([command, process.crashed]).then((result) => {
      Object.assign(run, { result, after: new Moment(world) });
      process.trace?.(`ENDS ${JSON.stringify(result && { ...result, projects: undefined })}`);
    });
    return run;
  }

  add({ project, copies, risks, ...fields }, since = this.world.time.now) {
    const { service } = this.world;
    for (let copy = 0; copy < copies; copy++) {
      const event = service.add({ ...fields, project: service.projects[project], risk: risks[0], marked: true });
      const states = [{ version: 0, risk: event.risk, since }];
      this.lives.set(event.id, { event, risks, states, removedAt: Infinity });
    }
  }

  change(event: ModelEvent, version: number) {
    if (version === event.version) return;
    const { risks, states } = this.lives.get(event.id);
    const risk = risks[version % risks.length];
    Object.assign(event, { version, risk });
    states.push({ version, risk, since: this.world.time.now });
  }

  settingsChanged() {
    this.changes.push(this.world.time.now);
  }

  async #happen(step: Step) {
    this.#print(`STEP ${JSON.stringify(step)}`);
    if ((await HAPPENINGS[step.act](this, step)) !== false) this.seen.add(step.act);
  }

  #print(line: string) {
    this.trace?.(`${((this.world.time.now - START) / 1000).toFixed(3).padStart(12)} ${line}`);
  }
}

import { DAY_MS } from "../../../src/time.js";
import { FAULTS } from "./process.js";
import { Dice } from "./random.js";
import { LIES, TYPES } from "./service.js";
import { isArchive, type SinkName, START } from "./world.js";

export const YEAR_MS = 365 * DAY_MS;
/** How far a clock that counts as right may be off. */
export const SKEW_MS = 90_000;
export const RISKS = ["LOW", "MEDIUM", "HIGH", "CRITICAL"];
export const PEOPLE = ["kim@example.com", "ola@example.com", "sam@example.com"];
const MONTH_EDGE = Date.parse("2026-03-01T00:00:00Z");

/** A command of commands.ts or a happening of happenings.ts, with its arguments. */
export interface Step {
  act: string;
  /** Milliseconds after the step before, or `quiet`: when every run has ended. */
  after: number | "quiet";
  [argument: string]: unknown;
}

export type Scenario = ReturnType<typeof plainScenario> & {
  /** The route of each project. */
  routes?: string[];
  /** The first step pins the first project. */
  pinned?: boolean;
};

/** The plan of one history, as plain data. A seed always gives the same one. */
export function scenarioOf(seed: number): Scenario {
  const scenario = plainScenario(seed);
  return seed % 4 === 3 ? withCustomersAndRemovals(scenario) : scenario;
}

function plainScenario(seed: number) {
  const dice = new Dice(seed);
  const sinks = dice.pick<SinkName[]>(
    ["archive"],
    ["archive", "index"],
    ["archive", "stream"],
    ["archive", "mirror", "index"],
    ["stream", "index", "mirror", "archive"],
    ["index"],
    ["index", "stream"],
  );
  const episodes = episodesOf(dice, sinks);
  return {
    seed,
    sinks,
    order: dice.pick("newest", "oldest", "unsorted"),
    batchSize: dice.pick(2, 5, 100),
    pageSize: dice.pick(3, 10, 100),
    events: dice.several(1, 9, () => ({ ...event(dice), date: date(dice) })),
    steps: dice.several(1, 6, () => dice.weighted<Step[]>(...episodes)).flat(),
    /** The time without a run before the ending. */
    idleMs: dice.pick(0, 0, 10 * DAY_MS),
    catchUp: dice.pick("sync", "backfill"),
  };
}

/** Adds routes or a pin, gives each event a person, and puts erasures and prunes between the steps. */
function withCustomersAndRemovals(scenario: Scenario): Scenario {
  const dice = new Dice(-scenario.seed);
  const customers = dice.pick(
    {},
    {},
    { routes: ["north", "south"] },
    { routes: ["north", "south"] },
    { routes: ["both", "both"] },
    { pinned: true },
  );
  const withPerson = (event) => event && { ...event, person: dice.pick(...PEOPLE) };
  // An archive that is filled without the routes or the pin mixes customers before the job ever sees it.
  const unfit = customers.routes ? "fill mirror" : customers.pinned && "add mirror";
  const steps: Step[] = scenario.steps
    .filter(({ act }) => act !== unfit)
    .map((step) => ({ ...step, event: withPerson(step.event), ...(customers.pinned && { hidden: undefined }) }));
  const insert = (step: Step) => steps.splice(dice.between(Math.min(1, steps.length), steps.length), 0, step);

  const retentionMs = dice.pick(20, 45) * DAY_MS;
  const removal = () =>
    dice.weighted<object>(
      [
        3,
        () => ({ act: "erase", kind: dice.pick("person", "person", "event", "project"), which: dice.between(0, 200) }),
      ],
      [1, () => ({ act: "prune", retentionMs })],
    );
  for (const step of dice.several(0, 3, removal)) {
    insert({
      ...step,
      after: dice.pick<Step["after"]>("quiet", dice.between(0, 1500)),
      faults: dice.several(0, 1, () => fault(dice)),
    });
  }
  if (customers.pinned) {
    insert({ act: "select", project: 1, after: dice.between(0, 1500) });
    steps.unshift({ act: "select", project: 0, pin: true, after: 0 }, { act: "wait", after: "quiet" });
  }
  return { ...scenario, ...customers, events: scenario.events.map(withPerson), steps };
}

function date(dice: Dice) {
  return dice.weighted<number | null>(
    [4, () => dice.between(START - 70 * DAY_MS, START)],
    [4, () => dice.between(START - 4 * DAY_MS, START)],
    [2, () => MONTH_EDGE + dice.pick(-1000, -1, 0, 1, 999, 1000)],
    [1, () => null],
  );
}

function event(dice: Dice) {
  return {
    project: dice.between(0, 1),
    copies: dice.pick(1, 1, 1, 1, 1, 1, 2, 12),
    type: dice.pick(...TYPES, TYPES[0]),
    /** Its risk in each of its versions, in turn. */
    risks: dice.several(1, 3, () => dice.pick(...RISKS)),
    failing: dice.oneIn(10),
    refused: dice.oneIn(8),
  };
}

function fault(dice: Dice) {
  return {
    kind: dice.pick(...FAULTS),
    ...dice.pick({ at: dice.between(0, 40) }, { at: dice.between(10, 120) }, { at: dice.between(0, 10), on: "sinks" }),
    pauseMs: dice.pick(3000, 7000, 9000, 30_000),
  };
}

function filters(dice: Dice) {
  return dice.pick(
    { types: [dice.pick(...TYPES)] },
    { excludeTypes: [dice.pick(...TYPES)] },
    { minRisk: dice.pick(...RISKS.slice(1)) },
    { minRisk: "HIGH", excludeTypes: [dice.pick(...TYPES)] },
  );
}

/** Runs of steps that belong together, each with its weight. Episodes overlap unless a step waits for quiet. */
function episodesOf(dice: Dice, sinks: SinkName[]): [number, () => Step[]][] {
  // Short waits make runs overlap. The long one moves the lookback on.
  const sometime = () =>
    dice.pick(dice.between(0, 1500), dice.between(0, 12_000), dice.pick<Step["after"]>("quiet", "quiet", 2 * DAY_MS));
  const soon = () => dice.between(0, 500);
  const step = (act: string, more = {}): Step => ({ act, after: sometime(), ...more });
  const quietly = (act: string, more = {}) => step(act, { after: "quiet", ...more });

  const faulty = (act: string, more = {}) =>
    step(act, {
      faults: dice.several(0, 3, () => fault(dice)),
      budget: dice.oneIn(4) ? dice.between(1, 40) : undefined,
      skewMs: dice.pick(0, 0, -SKEW_MS, SKEW_MS),
      ...more,
    });
  const anyLoad = () => dice.pick("sync", "sync", "sync", "backfill", "backfill", "shard", "reconcile", "retry");
  const run = (more = {}) => faulty(anyLoad(), { shard: dice.between(0, 1), ...more });
  const load = (more = {}) => (dice.oneIn(2) ? run(more) : quietly(dice.pick("sync", "sync", "backfill"), more));

  const which = () => dice.between(0, 200);
  const change = (more = {}) => step("change", { which: which(), every: dice.pick(1, 3, 200), ...more });
  const arrive = (more = {}) =>
    step("arrive", { event: event(dice), agoMs: dice.between(0, dice.pick(1, 1, 9) * DAY_MS), ...more });
  const news = (more = {}) => dice.pick(change, arrive)(more);

  const replay = (more = {}) => {
    const source = dice.pick("archive", "archive", "mirror");
    const other = source === "archive" ? "mirror" : "archive";
    const edge = START - dice.pick(1, 2, 20, 40) * DAY_MS;
    return faulty("replay", {
      source,
      // Absent: the feed's own sinks.
      into: dice.pick([other], [other], ["index"], [other, "index"], [source], undefined, undefined),
      filters: dice.oneIn(2) ? filters(dice) : {},
      range: dice.pick({}, {}, { from: edge }, { to: edge }),
      ...more,
    });
  };
  const copy = (source: string, target: string) => replay({ source, into: [target] });
  const lose = () => quietly("lose", { sink: dice.pick(...sinks), which: which(), every: dice.pick(1, 2, 200) });
  const rename = () => step("rename", { sink: dice.pick(...sinks) });

  const wrongClock = () => {
    const offset = dice.pick(YEAR_MS, -YEAR_MS);
    // Two clocks that are both ahead cannot be noticed, and leave a state that later runs must heal.
    const clocks = dice.pick({ skewMs: offset }, { skewMs: offset }, { serviceSkewMs: offset }, BOTH_AHEAD);
    return dice.several(1, 3, () => [load(clocks), ...dice.several(0, 1, arrive)]).flat();
  };
  const outage = () => {
    const sink = dice.pick(...sinks, ...sinks.filter((name) => !isArchive(name)));
    const meanwhile = dice.several(1, 4, () => [news({ after: "quiet" }), load()]).flat();
    return [quietly("sync"), step("down", { sink }), ...meanwhile, ...(dice.oneIn(3) ? [] : [step("up", { sink })])];
  };
  const rush = () => [
    ...dice.several(3, 7, () =>
      arrive({
        after: "quiet",
        agoMs: dice.between(0, 2 * DAY_MS),
        event: { ...event(dice), copies: dice.pick(1, 3) },
      }),
    ),
    quietly("sync", { budget: dice.between(6, 24) }),
    quietly("wait"),
  ];
  const race = () =>
    dice
      .several(2, 4, () => [
        faulty(dice.pick("sync", "sync", "reconcile", "backfill"), { after: soon() }),
        change({ after: soon(), every: 1 }),
      ])
      .flat();
  const vanish = () => {
    const hidden = dice.pick([0], [1], [0, 1]);
    return [load(), ...dice.several(1, 2, () => load({ hidden }))];
  };

  return [
    [14, () => [run()]],
    [4, () => [change()]],
    [3, () => [step(dice.pick("revert", "remove", "mend"), { which: which() })]],
    [2, () => [arrive()]],
    [3, race],
    [3, rush],
    [3, outage],
    [3, wrongClock],
    [4, () => [load({ lie: { kind: dice.pick(...LIES, LIES[0]), at: dice.pick(0, 0, 1, 2, 4) } })]],
    [2, vanish],
    [3, () => [replay()]],
    [2, () => [load(), change(), load(), replay()]],
    [2, () => [load(), copy("archive", "mirror"), copy("archive", "mirror"), copy("mirror", "archive")]],
    [3, () => [load(), lose(), ...dice.several(0, 2, () => faulty("repair"))]],
    [2, () => [load(), faulty("drop", { which: which(), every: dice.pick(1, 2) })]],
    [2, () => [step("add mirror"), load()]],
    [2, () => [quietly("fill mirror"), dice.pick(step("add mirror"), replay({ source: "mirror" })), load()]],
    [2, () => [step("filter", { filters: dice.oneIn(4) ? {} : filters(dice) }), load()]],
    [2, () => [load(), rename(), load()]],
  ];
}

const BOTH_AHEAD = { skewMs: YEAR_MS, serviceSkewMs: YEAR_MS };

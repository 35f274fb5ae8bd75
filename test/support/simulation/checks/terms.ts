import { DAY_MS } from "../../../../src/time.js";
import type { History, Life, Run } from "../history.js";
import { RISKS, SKEW_MS } from "../scenario.js";
import { POST } from "../service.js";
import type { SinkName } from "../world.js";

/** A broken guarantee. `kind` is the same for every history that breaks it in this way. */
export class Violation extends Error {
  constructor(
    public kind: string,
    detail: string,
  ) {
    super(`${kind}: ${detail}`);
  }
}

export function demand(holds: unknown, kind: string, detail: () => string) {
  if (!holds) throw new Violation(kind, detail());
}

/** More than the clocks that count as right can differ by. */
export const MARGIN_MS = 2 * SKEW_MS + 10_000;
export const LOOKBACK_MS = 3 * DAY_MS;
const MONTH_MS = 31 * DAY_MS + MARGIN_MS;

export const isComplete = ({ result }: Run) => result?.status === "complete";
export const describe = ({ name, result }: Run) =>
  `${name} (${result?.status} ${result?.reason ?? ""} ${result?.message ?? ""})`;

/** No fault struck it, unless of these kinds. */
export const isSound = ({ process }: Run, ...but: string[]) => process.struck.every(({ kind }) => but.includes(kind));

export const overlap = (a: Run, b: Run) => a !== b && a.before.at <= b.after.at && b.before.at <= a.after.at;
export const isAlone = ({ runs }: History, run: Run) => !runs.some((other) => overlap(run, other));

export const hasWrongClock = ({ step }: Run) => Math.abs((step.skewMs ?? 0) - (step.serviceSkewMs ?? 0)) > DAY_MS;

export function passesType(type: string, { types, excludeTypes = [] }) {
  return (!types || types.includes(type)) && !excludeTypes.includes(type);
}

export const passesRisk = (risk: string, { minRisk = RISKS[0] }) => RISKS.indexOf(risk) >= RISKS.indexOf(minRisk);

/** The filters let it through, whenever it was listed. */
export function alwaysPasses({ event, states }: Life, filters) {
  return passesType(event.type, filters) && states.every(({ risk }) => passesRisk(risk, filters));
}

/** The event's state, if it was at the service and did not change from the start of the run to its end. */
export function steadyState({ states, removedAt }: Life, { before, after }: Run) {
  const state = states.findLast(({ since }) => since <= after.at);
  return state?.since < before.at && removedAt > after.at ? state : undefined;
}

/** Whether the event must go whole. A post that mentions the person only loses the address. */
export function erasureTakes({ step, value }: Run, { event }: Life) {
  return (
    step.act === "erase" &&
    value === { person: event.type !== POST && event.person, event: event.id, project: event.project }[step.kind]
  );
}

/** No sink has to hold it: it may be erased, may have expired by now, or is of a project that is not pinned. */
export function isUnwanted({ world, runs, scenario }: History, life: Life) {
  const { date, project } = life.event;
  const expires = ({ step }: Run) => step.act === "prune" && date < world.time.now - step.retentionMs + MARGIN_MS;
  return (
    (scenario.pinned && project !== world.service.projects[0]) ||
    runs.some((run) => expires(run) || erasureTakes(run, life))
  );
}

/** Only a `reconcile` has to find it: it arrived after its lookback, or one empty reply for at most a month hid it. */
export function needsReconcile({ world }: History, { event, states }: Life) {
  if (event.date === null || states[0].since - event.date > LOOKBACK_MS - MARGIN_MS) return true;
  return world.service.lies.some(({ ids, spanMs }) => spanMs <= MONTH_MS && ids.includes(event.id));
}

/** Only `replay` or `verify --repair` has to bring it into this sink: it was lost, or delivered without the sink. */
export function needsMending(history: History, sink: SinkName, id: string) {
  if (history.lost.has(id) || history.foreign.has(id)) return true;
  if (history.scenario.sinks.includes(sink)) return false;
  const without = history.runs.filter(({ sinks }) => !sinks.includes(sink)).map(({ process }) => process);
  const { service, writes } = history.world;
  // Such a run also finishes the open batches of runs that have the sink.
  const handled = [...service.fetches, ...writes.map(({ entry, by }) => ({ id: entry.id, by }))];
  return handled.some((step) => step.id === id && without.includes(step.by));
}

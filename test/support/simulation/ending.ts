// How every history ends: the troubles stop, and an operator does what the runbook says, one remedy at a time.
// Each remedy is checked before the next, so that a stronger one cannot hide what a weaker one left undone.

import { DAY_MS } from "../../../src/time.js";
import { customersStayApart } from "./checks/customers.js";
import { erasedStaysErased, expiredStaysAway, mayHaveBeenOvertaken, nothingErasedIsLeft } from "./checks/removal.js";
import { asksForReplay, checkRun, countedRows } from "./checks/runs.js";
import { checkSinks } from "./checks/sinks.js";
import {
  demand,
  describe,
  isComplete,
  isUnwanted,
  MARGIN_MS,
  needsMending,
  passesRisk,
  passesType,
} from "./checks/terms.js";
import type { History, Run } from "./history.js";
import { Moment } from "./moment.js";
import { short } from "./service.js";
import { isArchive, SINKS, START, versionOf } from "./world.js";

const EVERYTHING = { act: "reconcile", from: START - 71 * DAY_MS, label: "the ending" };

export async function end(history: History) {
  const { world, scenario } = history;
  await world.time.run(world.time.sleep(120_000 + scenario.idleMs));
  await theLagIsTrue(history);
  world.down.clear();
  await catchUp(history);
  await finishRemovals(history);
  await emptyTheQueue(history);
  await reconcile(history);
  await mend(history);
  checkSinks(history);
  await verify(history);
  await tryToBringBack(history);
}

const isRemoval = ({ step }) => step.act === "erase" || step.act === "prune";

/** One that did not get through, or that a write or a new sink may have got past, is run again. */
async function finishRemovals(history: History) {
  for (const run of history.runs.filter(isRemoval)) {
    if (isComplete(run) && !mayHaveBeenOvertaken(history, run) && run.sinks === history.world.sinks) continue;
    const again = await succeed(history, { ...run.step, value: run.value, faults: [], after: "quiet" });
    if (run.step.act === "erase") nothingErasedIsLeft(history, again, again.after, "Not erased by running it again");
  }
}

/** Guarantee 10, against the strongest means: the state is lost and rebuilt, and everything is fetched again. */
async function tryToBringBack(history: History) {
  const { world, scenario } = history;
  if (!history.runs.some(isRemoval)) return;
  const source = scenario.sinks.find((sink) => isArchive(sink) && world.archived(sink).length > 0);
  if (source && !scenario.pinned) {
    world.values.clear();
    history.settingsChanged();
    history.seen.add("a lost state is rebuilt");
    await succeed(history, { act: "replay", source });
    if (asksForReplay(await history.perform({ act: "backfill" }))) return;
  }
  await succeed(history, { act: "backfill", refetch: true });
  erasedStaysErased(history, new Moment(world));
  expiredStaysAway(history);
  customersStayApart(history);
}

async function succeed(history: History, step) {
  return demandSuccess(history, await history.perform(step));
}

async function demandSuccess(history: History, run: Run) {
  const { step } = run;
  await checkRun(history, run);
  const onlyItemsFailed = run.result.reason === "items" || (step.act === "replay" && run.result.failed > 0);
  demand(isComplete(run) || onlyItemsFailed, `The last ${step.act} fails`, () => describe(run));
  return run;
}

/** Guarantee 7: no project looks fresher than the last `sync` that the service showed it to. */
async function theLagIsTrue({ world, runs, scenario }: History) {
  const now = new Moment(world);
  const { projects } = await now.status();
  for (const [index, id] of world.service.projects.entries()) {
    const syncs = runs.filter(({ step }) => (step.act === "sync" || step.pin) && !step.hidden?.includes(index));
    if (!syncs.some(isComplete) || runs.some(({ value }) => value === id) || (scenario.pinned && index > 0)) continue;
    const least = now.at - Math.max(...syncs.map(({ after }) => after.at)) - MARGIN_MS;
    const lag = projects.find((project) => project.id === id)?.lag_seconds;
    demand(lag * 1000 >= least, "The status hides a lag", () => `${lag} s for ${short(id)}, and not ${least / 1000} s`);
  }
}

/** Each archive may hold what the other lacks, so one replay may ask for the next. None is asked for twice. */
async function replayAsAsked(history: History, refused: Run, replayed: string[] = []) {
  if (!asksForReplay(refused)) return;
  const address = /replay --source ([\w-]+)/.exec(refused.result.message)[1];
  demand(!replayed.includes(address), "The advice goes in a circle", () => describe(refused));
  const source = SINKS.find((sink) => history.world.addresses[sink] === address);
  const run = await history.perform({ act: "replay", source });
  await (asksForReplay(run) ? replayAsAsked(history, run, [...replayed, address]) : demandSuccess(history, run));
}

async function catchUp(history: History) {
  const { world, scenario } = history;
  const first = await history.perform({ act: scenario.catchUp });
  await checkRun(history, first);
  await replayAsAsked(history, first);
  const last = isComplete(first) ? first : await succeed(history, { act: scenario.catchUp });
  const { owed = [], projects } = await last.after.status();
  const debts = owed.filter(({ sink }) => world.sinks.some((own) => world.addresses[own] === sink));
  // Runs pass an erased project over. Its open batches and its debts are for the erasure to finish.
  const served = projects.filter(({ id }) => !history.runs.some(({ value }) => value === id));
  const isOpen =
    (debts.length > 0 && served.length === projects.length) || served.some((project) => project.pending_batches > 0);
  demand(!isOpen, "Unfinished after a complete run", () => JSON.stringify({ owed, projects }));
}

async function emptyTheQueue(history: History) {
  const { world, lives } = history;
  for (const { event } of lives.values()) Object.assign(event, { failing: false, refused: false });
  const addresses = world.sinks.map((sink) => world.addresses[sink]);
  const stuck = async () =>
    [...(await new Moment(world).queue()).values()].filter(
      // A document that waits for a sink which the job no longer has may stay queued.
      ({ id, sinks }) =>
        lives.get(id).removedAt === Infinity &&
        !isUnwanted(history, lives.get(id)) &&
        (!sinks || sinks.every((sink) => addresses.includes(sink))),
    );
  if ((await stuck()).length === 0) return;
  // Longer than the longest wait between two attempts.
  await world.time.run(world.time.sleep(2 * DAY_MS));
  await succeed(history, { act: "sync" });
  const waiting = (await stuck()).filter(({ status }) => status !== "parked");
  demand(waiting.length === 0, "A queued item is not tried again", () => JSON.stringify(waiting));
  if ((await stuck()).length > 0) await succeed(history, { act: "retry" });
  const left = await stuck();
  demand(left.length === 0, "A queued item is not tried again", () => JSON.stringify(left));
}

async function reconcile(history: History) {
  const { world, dropped } = history;
  // A dropped item comes back when its summary changes.
  for (const event of world.service.events) if (dropped.has(event.id)) history.change(event, 1000);
  const run = await succeed(history, EVERYTHING);
  await everySinkIsCurrent(history, "Lost for good", (sink, id) => needsMending(history, sink, id));
  if (await run.before.isSettled()) {
    const [counted, { length }] = [countedRows(run.result), world.service.events];
    const unwanted = world.service.events.filter(({ id }) => isUnwanted(history, history.lives.get(id))).length;
    demand(
      counted <= length && counted >= length - unwanted,
      "The counts do not add up",
      () => `${run.name} counts ${counted} of ${length} rows`,
    );
  }
  if (Object.keys(history.filters).length === 0) return;
  history.filters = {};
  await succeed(history, EVERYTHING);
  await everySinkIsCurrent(history, "Lost for good", (sink, id) => needsMending(history, sink, id));
}

async function mend(history: History) {
  const { world, scenario, foreign, lost } = history;
  const hasNewSink = world.sinks.length > scenario.sinks.length;
  if (hasNewSink || foreign.size > 0) {
    const archives = world.sinks.filter(isArchive);
    // Without an archive of its own, the job can only have had the foreign documents from a replay of the mirror.
    const candidates = archives.length > 0 ? archives : (["mirror"] as const);
    const sources = candidates.filter((sink) => world.archived(sink).length > 0);
    for (const source of sources) await succeed(history, { act: "replay", source });
  }
  const hasNoSource = hasNewSink && !scenario.sinks.some(isArchive);
  if (lost.size > 0 || foreign.size > 0 || hasNoSource)
    await checkRun(history, await history.perform({ act: "repair" }));
  if (foreign.size > 0) await succeed(history, EVERYTHING);
  await everySinkIsCurrent(history, "Not mended", () => false);
}

async function everySinkIsCurrent(history: History, kind: string, isExcused: (sink, id: string) => boolean) {
  const { world, filters } = history;
  const now = new Moment(world);
  for (const { id, type, risk, version } of world.service.events) {
    if (isUnwanted(history, history.lives.get(id))) continue;
    // An event that a sink has is followed below the least risk too.
    const isFollowed = !history.foreign.has(id) && history.scenario.sinks.some((sink) => now.newest(sink, id));
    if (!passesType(type, filters) || !(passesRisk(risk, filters) || isFollowed)) continue;
    for (const sink of world.sinks.filter((sink) => !isExcused(sink, id))) {
      const entry = now.newest(sink, id);
      if (entry && versionOf(entry) === version) continue;
      demand((await now.queue()).has(id), kind, () => `the ${sink} ${entry ? "is behind on" : "lacks"} ${short(id)}`);
    }
  }
}

/** Only what the service no longer has may be beyond repair. */
async function verify(history: History) {
  const run = await history.perform({ act: "verify" });
  const { reason, differences } = run.result;
  const isBeyondRepair = ({ kind, sink, id }) =>
    ["missing", "stale"].includes(kind) &&
    history.lives.get(id).removedAt < Infinity &&
    needsMending(
      history,
      SINKS.find((own) => history.world.addresses[own] === sink),
      id,
    );
  const isExplained =
    isComplete(run) || (reason === "difference" && differences.length > 0 && differences.every(isBeyondRepair));
  demand(isExplained, "Verify finds a difference", () => `${describe(run)} ${JSON.stringify(differences)}`);
}

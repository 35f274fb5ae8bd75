// What each run must have done by its end, given what it met and what it said.

import { LOADS, SINCE } from "../commands.js";
import type { History, Life, Run } from "../history.js";
import { LATE_WRITE_MS } from "../process.js";
import { RISKS } from "../scenario.js";
import { POST, short } from "../service.js";
import { isArchive, type SinkName, versionOf } from "../world.js";
import { pinsAreKept } from "./customers.js";
import {
  alwaysPasses,
  demand,
  describe,
  hasWrongClock,
  isAlone,
  isComplete,
  isSound,
  isUnwanted,
  LOOKBACK_MS,
  MARGIN_MS,
  needsMending,
  needsReconcile,
  overlap,
  passesRisk,
  passesType,
  steadyState,
} from "./terms.js";

export async function checkRun(history: History, run: Run) {
  if (!run.result) return;
  if (run.step.act === "select" && !run.step.pin) return pinsAreKept(run);
  endsForAKnownReason(history, run);
  if (run.step.act === "replay") await replayCopiesWhatItWasAskedTo(history, run);
  if (!LOADS.includes(run.step.act) || run.result.reason === "configuration") return;
  await completeMeansComplete(history, run);
  oddThingsAreSaid(history, run);
  await sinksFailApart(history, run);
  if (run.step.act !== "sync") return;
  syncIsNotHeldUp(history, run);
  await everyRowIsCounted(history, run);
  await theWorstComesFirst(history, run);
}

/** A refusal that says how to adopt an archive that the state does not know. */
export const asksForReplay = ({ result }: Run) =>
  ["configuration", "project"].includes(result.reason) && /replay --source/.test(result.message);

function endsForAKnownReason(history: History, run: Run) {
  const { step, result, before, after } = run;
  demand(result.reason !== "internal", "Internal error", () => describe(run));
  if (result.reason !== "configuration") return;
  const hasNothingToRead =
    step.act === "replay"
      ? before.contents[step.source].length === 0 || history.runs.some(({ step }) => step.act === "prune")
      : !before.stateHolds("settings");
  const isExcused =
    (hasNothingToRead && !LOADS.includes(step.act)) ||
    // It started with the old settings.
    (history.changes[0] >= before.at && history.changes[0] <= after.at) ||
    (history.changes.length > 0 && asksForReplay(run)) ||
    // These do not take --accept-changes, since a sink that is left out would keep the data.
    (history.changes.length > 0 && ["erase", "prune"].includes(step.act));
  demand(isExcused, "Refused without cause", () => describe(run));
}

const isInLookback = ({ event }: Life, { before, after }: Run) =>
  event.date > after.at - LOOKBACK_MS + MARGIN_MS && event.date < before.at - MARGIN_MS;

const isVisible = ({ world }: History, { event }: Life, { step }: Run) =>
  !step.hidden?.includes(world.service.projects.indexOf(event.project));

const hasBothAhead = (run: Run) => run.step.skewMs > LOOKBACK_MS && !hasWrongClock(run);

/** The events that a `sync` or a `backfill` cannot have overlooked. */
function dueEvents(history: History, run: Run) {
  const from = { sync: SINCE + MARGIN_MS, backfill: 0 }[run.step.act] ?? Infinity;
  // With both clocks ahead, the run cannot tell when `--since` is.
  if (hasBothAhead(run)) return [];
  // Nor can it with one clock ahead, if the state agrees with that one. It warns, and a later run heals the state.
  const isAhead = Math.max(run.step.skewMs ?? 0, run.step.serviceSkewMs ?? 0) > LOOKBACK_MS;
  if (isAhead && history.runs.some((other) => hasBothAhead(other) && other.before.at <= run.after.at)) return [];
  return [...history.lives.values()].filter((life) => {
    const { event, states, removedAt } = life;
    const wasThere = states[0].since < run.before.at && removedAt > run.after.at && isVisible(history, life, run);
    const isInRange = event.date >= from && event.date < run.before.at - MARGIN_MS;
    const isExcused = needsReconcile(history, life) || isUnwanted(history, life) || history.dropped.has(event.id);
    return wasThere && isInRange && alwaysPasses(life, run.filters) && !isExcused;
  });
}

async function demandDelivered(
  history: History,
  run: Run,
  sinks: SinkName[],
  kind: string,
  due = dueEvents(history, run),
) {
  for (const life of due) {
    const { id } = life.event;
    const state = isInLookback(life, run) && steadyState(life, run);
    for (const sink of sinks.filter((sink) => !needsMending(history, sink, id))) {
      const entry = run.after.newest(sink, id);
      if (entry && (!state || versionOf(entry) === state.version)) continue;
      const queued = (await run.after.queue()).get(id);
      // A pending item is one that nobody has tried yet.
      const isQueued = queued && (queued.status !== "pending" || !isAlone(history, run));
      demand(
        isQueued,
        kind,
        () => `after ${describe(run)} the ${sink} ${entry ? "is behind on" : "lacks"} ${short(id)}`,
      );
    }
  }
}

/** Guarantees 1 and 7. */
async function completeMeansComplete(history: History, run: Run) {
  // Failed items name the outcome of a run that was also stopped.
  const gotThrough = run.result.reason === "items" && !run.step.budget && isSound(run) && isAlone(history, run);
  if (isComplete(run) || gotThrough) await demandDelivered(history, run, run.sinks, "Lost by a complete run");
}

/** Guarantee 7: a wrong clock and a vanished project do not pass in silence. */
function oddThingsAreSaid(history: History, run: Run) {
  const { step, result, before } = run;
  if (!isComplete(run) || result.requests === 0) return;
  const warnings = result.warnings ?? [];
  if (hasWrongClock(run)) {
    history.seen.add(step.serviceSkewMs ? "the service's clock is wrong" : "our clock is wrong");
    demand(
      warnings.some((warning) => /clock/i.test(warning)),
      "Silent about a wrong clock",
      () => describe(run),
    );
  }
  for (const project of knownButHidden(history, run)) {
    if (history.runs.some(({ value }) => value === project)) continue;
    history.seen.add("a project vanishes");
    demand(step.hidden.length < 2, "Complete without any project", () => describe(run));
    const names = (warning: string) => warning.includes(project) || warning.includes(`Project ${project.at(-1)}`);
    demand(warnings.some(names), "Silent about a vanished project", () => `${describe(run)} at ${before.at}`);
  }
}

function knownButHidden({ world, runs }: History, { step, before }: Run) {
  const earlier = runs.filter(
    (other) => LOADS.includes(other.step.act) && isComplete(other) && other.after.at < before.at,
  );
  return (step.hidden ?? [])
    .filter((index) => earlier.some((other) => !other.step.hidden?.includes(index)))
    .map((index) => world.service.projects[index]);
}

/** Guarantee 8. */
async function sinksFailApart(history: History, run: Run) {
  const { step, result, before, after, sinks, addresses } = run;
  const cameBack = (sink: SinkName) =>
    history.recoveries.some((up) => up.sink === sink && up.at >= before.at && up.at <= after.at);
  const down = sinks.filter((sink) => before.down.has(sink) && !cameBack(sink));
  if (down.length === 0) return;
  if (history.world.routes) return routesFailApart(history, run);
  demand(!isComplete(run), "Complete with a sink down", () => describe(run));

  const archive = sinks.find(isArchive);
  const hasWorked = history.runs.some(
    (other) =>
      LOADS.includes(other.step.act) &&
      isComplete(other) &&
      other.after.at < before.at &&
      other.sinks === sinks &&
      other.addresses === addresses,
  );
  const metNothingElse = run.process.struck.every(({ kind, target }) => kind === "down" && down.includes(target));
  if (!archive || down.includes(archive) || !hasWorked || !metNothingElse) return;
  if (step.budget || step.hidden || !isAlone(history, run)) return;
  history.seen.add("a run goes on without a sink");
  const isNamed = result.reason === "sink" && down.some((sink) => result.message.includes(addresses[sink]));
  demand(result.status === "failed" && isNamed, "A sink that is down is not named", () => describe(run));
  await demandDelivered(
    history,
    run,
    sinks.filter((sink) => !down.includes(sink)),
    "Held up by a sink that is down",
  );

  const { owed = [] } = await after.status();
  const queue = await after.queue();
  for (const { entry } of history.world.writes.filter(({ by, sink }) => by === run.process && sink === archive)) {
    if (before.stateHoldsSummary(entry.id) || queue.has(entry.id) || history.foreign.has(entry.id)) continue;
    demand(!after.stateHoldsSummary(entry.id), "A debt holds summaries", () => `${short(entry.id)} after ${run.name}`);
    for (const sink of down.filter((sink) => !(after.newest(sink, entry.id)?.revision >= entry.revision))) {
      const isShown = owed.some((debt) => debt.sink === addresses[sink] && debt.batches > 0);
      demand(isShown, "The status hides a debt", () => `of the ${sink} after ${run.name}: ${JSON.stringify(owed)}`);
    }
  }
}

/** A routed sink that is down costs only its own projects. One that has nothing to receive is not even tried. */
async function routesFailApart(history: History, run: Run) {
  const { routes, service } = history.world;
  if (!isSound(run, "down") || run.step.budget || run.step.hidden || !isAlone(history, run) || asksForReplay(run))
    return;
  demand(isSound(run) || !isComplete(run), "Complete with a sink down", () => describe(run));
  const others = dueEvents(history, run).filter(({ event }) => routes[event.project] !== routes[service.projects[0]]);
  await demandDelivered(history, run, run.sinks, "Held up by another customer's sink", others);
}

/** Guarantee 4. */
function syncIsNotHeldUp({ runs }: History, run: Run) {
  if (
    !isSound(run, "signal") ||
    runs.some((other) => ["sync", "select", "erase", "prune"].includes(other.step.act) && overlap(run, other))
  )
    return;
  demand(run.result.reason !== "busy", "A sync was held up", () => describe(run));
}

const pagesOf = ({ world }: History, { process }: Run) => world.service.pages.filter(({ by }) => by === process);

export const countedRows = ({ delivered, unchanged, filtered, failed, suppressed = 0 }) =>
  delivered + unchanged + filtered + failed + suppressed;

/** Every listed row is counted, and only once. */
async function everyRowIsCounted(history: History, run: Run) {
  if (!isComplete(run) || !isSound(run) || !isAlone(history, run)) return;
  const listed = [...new Set(pagesOf(history, run).flatMap(({ ids }) => ids))].map((id) => history.lives.get(id));
  if (!listed.every((life) => steadyState(life, run))) return;
  // A listing may also show rows from outside the range that the run is after.
  const wanted = listed.filter(
    (life) => isInLookback(life, run) && !isUnwanted(history, life) && !(run.step.skewMs > LOOKBACK_MS),
  );
  const counted = countedRows(run.result);
  const detail = () => `${run.name} counts ${counted} of ${wanted.length} to ${listed.length} rows`;
  demand(counted >= wanted.length, "A listed row is not counted", detail);
  // The last write of a run that has just crashed may still put an item into the queue.
  const hasJustCrashed = ({ result, after }: Run) => !result && Math.abs(run.before.at - after?.at) < LATE_WRITE_MS;
  if (!(await run.before.isSettled()) || history.runs.some(hasJustCrashed)) return;
  history.seen.add("rows are counted");
  demand(counted <= listed.length, "A listed row is counted twice", detail);
}

const urgencyOf = ({ event }: Life, risk: string) => (event.type === POST ? RISKS.length - 1 : RISKS.indexOf(risk));

/** Guarantee 11. Open batches and retries have a share of their own, so events that the state holds do not count. */
async function theWorstComesFirst(history: History, run: Run) {
  const { step, result, before, after, process, sinks } = run;
  const { world, lives, scenario } = history;
  if (result.reason !== "budget" || !isSound(run) || !isAlone(history, run)) return;
  if (step.lie || step.hidden || Math.abs(step.skewMs) > MARGIN_MS || hasWrongClock(run)) return;
  const all = [...lives.values()].filter(
    ({ states, removedAt }) => states[0].since <= after.at && removedAt >= before.at,
  );
  if (!all.every((life) => steadyState(life, run))) return;
  const urgency = (life: Life) => urgencyOf(life, steadyState(life, run).risk);
  const fetched = new Set(world.service.fetches.filter(({ by }) => by === process).map(({ id }) => id));

  // The projects, two months of lookback in each, and every page twice.
  const recent = all.filter(({ event }) => event.date > before.at - LOOKBACK_MS - MARGIN_MS);
  const listingCost = 1 + 2 * world.service.projects.length + 2 * Math.floor(recent.length / (scenario.pageSize - 1));
  const wasListed = ({ event }: Life) => pagesOf(history, run).some(({ ids }) => ids.includes(event.id));
  const sawAll = recent.every(wasListed);
  const isSettled = await before.isSettled();
  if (!sawAll && !(isSettled && step.budget >= listingCost)) return;

  const queue = await after.queue();
  const left = dueEvents(history, run).filter((life) => {
    const { id } = life.event;
    const isNew = !before.stateHoldsSummary(id) && !needsMending(history, sinks[0], id);
    const wasTried = queue.has(id) && queue.get(id).status !== "pending";
    return isInLookback(life, run) && isNew && !wasTried && !sinks.some((sink) => after.newest(sink, id));
  });
  const worst = left.sort((a, b) => urgency(b) - urgency(a))[0];
  if (!worst) return;
  if (fetched.size > 0) history.seen.add("a sync must choose");
  const missed = `${run.name} left ${short(worst.event.id)}`;
  for (const life of all.filter(({ event }) => fetched.has(event.id) && !before.stateHoldsSummary(event.id))) {
    demand(
      urgency(life) >= urgency(worst),
      "The worst did not come first",
      () => `${missed} and fetched ${short(life.event.id)}`,
    );
  }
  // The pages of the lookback may also hold older events, which compete by the same rule.
  const rivals = all.filter((life) => (recent.includes(life) || wasListed(life)) && urgency(life) >= urgency(worst));
  const wasAffordable = isSettled && step.budget >= 2 * listingCost + rivals.length;
  demand(!wasAffordable, "The worst did not come first", () => `${missed}, which it could afford`);
}

/** Filters and ranges apply to events, and a refused document is queued. */
async function replayCopiesWhatItWasAskedTo(history: History, run: Run) {
  const { step, before, after } = run;
  const { filters = {}, range: { from = 0, to = Infinity } = {} } = step;
  const targets = run.sinks.filter((sink) => sink !== step.source);
  const isChosen = (id: string, moment) => {
    const { event, risks } = history.lives.get(id);
    const revisions = moment.contents[step.source].filter((entry) => entry.id === id);
    const passes = revisions.some((entry) => passesRisk(risks[versionOf(entry) % risks.length], filters));
    const dates = event.date === null ? revisions.map(({ timestamp }) => timestamp) : [event.date];
    return passes && passesType(event.type, filters) && dates.every((date) => date >= from && date < to);
  };

  // A sink of the feed may also get what an earlier run left unfinished.
  for (const { sink, entry } of history.world.writes.filter(({ by }) => by === run.process)) {
    if (history.world.sinks.includes(sink) || history.lives.get(entry.id).event.date === null) continue;
    if (!(await before.isSettled()) || !isAlone(history, run)) break;
    demand(
      isChosen(entry.id, after),
      "A replay ignored its filters",
      () => `${run.name} wrote ${short(entry.id)} to the ${sink}`,
    );
  }
  if (!isComplete(run)) return;
  // A replay that resumes a stopped one does not look again at what that one had finished.
  const same = ({ step: other }: Run) => other.act === "replay" && other.source === step.source;
  if (
    history.runs.some(
      (other) =>
        other !== run && same(other) && other.before.at <= after.at && (!isComplete(other) || overlap(run, other)),
    )
  )
    return;
  for (const { id, revision, fingerprint, observedAt } of before.contents[step.source].filter(({ id }) =>
    isChosen(id, before),
  )) {
    for (const sink of isUnwanted(history, history.lives.get(id)) ? [] : targets) {
      history.seen.add(`a replay into the ${sink}`);
      // An index keeps only the newest document. And two states number revisions apart, so only time can compare theirs.
      const laterWillDo = sink === "index" || history.foreign.has(id);
      const isIt = (entry) =>
        entry.id === id && (entry.revision === revision || (laterWillDo && entry.observedAt >= observedAt));
      const isSaidOrSame =
        history.foreign.has(id) &&
        (run.result.warnings.length > 0 || after.newest(sink, id)?.fingerprint === fingerprint);
      const isThere =
        isSaidOrSame ||
        after.contents[sink].some(isIt) ||
        (sink === "index" && (history.dropped.has(id) || (await after.queue()).has(id)));
      demand(
        isThere,
        "Lost by a complete replay",
        () => `after ${run.name} the ${sink} lacks revision ${revision} of ${short(id)}`,
      );
    }
  }
}

// Guarantee 10: erased stays erased. And what has expired goes, and does not come back.
import type { Entry } from "../../../../src/destinations/sink.js";
import type { History, Run } from "../history.js";
import type { Moment } from "../moment.js";
import { short } from "../service.js";
import { isArchive } from "../world.js";
import { demand, erasureTakes, isAlone, isComplete, isSound, MARGIN_MS, overlap } from "./terms.js";

const completed = ({ runs }: History, act: string) => runs.filter((run) => run.step.act === act && isComplete(run));

const offends = (history: History, erasure: Run, { id, json }: Entry) =>
  erasureTakes(erasure, history.lives.get(id)) ||
  (erasure.step.kind === "person" && json.toLowerCase().includes(erasure.value));

/** A write that was on its way from a process that never hears of it cannot be stopped. The same erasure must be run again. */
export function mayHaveBeenOvertaken({ runs }: History, erasure: Run) {
  const isCutOff = ({ kind }) => kind === "late write";
  return runs.some(
    (run) =>
      run.before.at <= erasure.after.at &&
      (run.process.struck.some(isCutOff) || (overlap(run, erasure) && !isSound(run, "signal", "pause", "pause after"))),
  );
}

export function nothingErasedIsLeft(history: History, erasure: Run, now: Moment, kind: string) {
  for (const sink of erasure.sinks.filter((sink) => sink !== "stream")) {
    const left = now.contents[sink].find((entry) => offends(history, erasure, entry));
    demand(!left, kind, () => `the ${sink} holds ${short(left.id)} after ${erasure.name}`);
  }
  for (const life of [...history.lives.values()].filter((life) => erasureTakes(erasure, life))) {
    const { id } = life.event;
    demand(!now.stateHoldsSummary(id), kind, () => `the state holds the summary of ${short(id)} after ${erasure.name}`);
  }
  const holdsAddress = erasure.step.kind === "person" && now.stateHolds(erasure.value);
  demand(!holdsAddress, kind, () => `the state holds the address after ${erasure.name}`);
  history.seen.add(`erase ${erasure.step.kind}`);
}

/** Call when no run is going. */
export function erasedStaysErased(history: History, now: Moment) {
  for (const erasure of completed(history, "erase")) {
    if (!mayHaveBeenOvertaken(history, erasure)) nothingErasedIsLeft(history, erasure, now, "Not erased");
    for (const { run, sink, entry } of writesOfLaterRuns(history, erasure)) {
      demand(
        !offends(history, erasure, entry),
        "Erased and brought back",
        () => `${run.name} wrote ${short(entry.id)} to the ${sink}`,
      );
    }
  }
}

export function expiredStaysAway(history: History) {
  for (const prune of completed(history, "prune")) {
    const hasExpired = ({ id, timestamp }: Entry) =>
      history.lives.get(id).event.date !== null && timestamp < prune.before.at - prune.step.retentionMs - MARGIN_MS;
    const hadLateWrite = history.runs.some(({ process }) => process.struck.some(({ kind }) => kind === "late write"));
    for (const sink of isAlone(history, prune) && !hadLateWrite ? prune.sinks : []) {
      // An object stays until all of its documents have expired.
      const units = isArchive(sink) ? prune.after.objects[sink] : prune.after.contents[sink].map((entry) => [entry]);
      const left = sink !== "stream" && units.find((entries) => entries.length > 0 && entries.every(hasExpired));
      demand(!left, "Not pruned", () => `the ${sink} holds ${short(left[0].id)} after ${prune.name}`);
    }
    for (const { run, sink, entry } of writesOfLaterRuns(history, prune)) {
      // To a clock that is behind, it has not expired.
      if (Math.min(run.step.skewMs ?? 0, run.step.serviceSkewMs ?? 0) < -MARGIN_MS) continue;
      // A batch goes whole, like an object.
      const wasKept = prune.sinks.some((kept) => isArchive(kept) && run.before.newest(kept, entry.id));
      const isBack = hasExpired(entry) && !wasKept && !run.before.stateHoldsSummary(entry.id);
      demand(!isBack, "Pruned and brought back", () => `${run.name} wrote ${short(entry.id)} to the ${sink}`);
    }
  }
}

function writesOfLaterRuns({ world, runs }: History, earlier: Run) {
  const later = new Map(runs.filter(({ before }) => before.at > earlier.after.at).map((run) => [run.process, run]));
  return world.writes.filter(({ by }) => later.has(by)).map((write) => ({ ...write, run: later.get(write.by) }));
}

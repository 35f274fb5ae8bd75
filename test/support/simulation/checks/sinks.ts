// What must be true of everything that was ever written and fetched, whatever the runs said.

import type { History, Run } from "../history.js";
import { groupBy } from "../lists.js";
import { Moment } from "../moment.js";
import { SECRET, short } from "../service.js";
import { isArchive, SINKS, versionOf } from "../world.js";
import { customersStayApart } from "./customers.js";
import { erasedStaysErased, expiredStaysAway } from "./removal.js";
import { demand, isSound, isUnwanted } from "./terms.js";

export function checkSinks(history: History) {
  nothingIsDoubled(history);
  revisionsFollowTheEvent(history);
  sinksNeverGoBack(history);
  noLieIsDelivered(history);
  nothingIsPaidTwice(history);
  customersStayApart(history);
  erasedStaysErased(history, new Moment(history.world));
  expiredStaysAway(history);
  const leak = [...history.world.values].find(([, { text }]) => text.includes(SECRET));
  demand(!leak, "A secret is in the state", () => leak[0]);
}

const runOf = ({ runs }: History, process) => runs.find((run) => run.process === process);

/** Guarantee 2. */
function nothingIsDoubled(history: History) {
  const once = (entries, kind: string, sink: string) => {
    const seen = new Set();
    for (const { id, revision } of entries) {
      demand(!seen.has(`${id}/${revision}`), kind, () => `revision ${revision} of ${short(id)} in the ${sink}`);
      seen.add(`${id}/${revision}`);
    }
  };
  for (const sink of SINKS.filter(isArchive)) once(history.world.archived(sink), "Doubled in an archive", sink);

  // A replay sends a stream everything again, and a run that fails may not have noted what it sent.
  const mayRepeat = (run: Run) => run.step.act === "replay" || !isSound(run, "signal");
  const sent = history.world.stream.filter(({ by }) => !mayRepeat(runOf(history, by)));
  once(
    sent.map(({ entry }) => entry),
    "Doubled by runs without a fault",
    "stream",
  );
}

const isSameState = (a, b) => a.id === b.id && a.revision === b.revision && a.fingerprint === b.fingerprint;

/** Revisions are numbered from 1, and show states that the event had, in the order in which it had them. */
function revisionsFollowTheEvent(history: History) {
  const { world, lives, foreign, lost } = history;
  const { sinks, steps } = history.scenario;
  const hasArchive = sinks.some(isArchive);
  const wentOnWithoutAnArchive =
    sinks.filter(isArchive).length > 1 && steps.some(({ act, sink }) => act === "down" && isArchive(sink));
  for (const [id, writes] of groupBy(world.writes, ({ entry }) => entry.id)) {
    if (foreign.has(id) || isUnwanted(history, lives.get(id))) continue;
    const { states } = lives.get(id);
    // A revision whose only copy was deleted before the job heard of it has left no trace, and its number is free.
    const leftNoTrace = ({ sink, entry }) =>
      lost.has(id) &&
      isArchive(sink) &&
      !world.archived(sink).some((kept) => isSameState(kept, entry)) &&
      writes.every((other) => other.sink === sink || !isSameState(other.entry, entry));
    const entries = writes
      .filter((write) => !leftNoTrace(write))
      .map(({ entry }) => entry)
      .sort((a, b) => a.revision - b.revision);
    const story = () =>
      `${short(id)} was ${states.map(({ version }) => `v${version}`)} and was written as ` +
      [...new Set(entries.map((entry) => `${entry.revision}=v${versionOf(entry)}`))];
    // A repair delivers the same state again, as a new revision.
    const mayRepeat = lost.has(id) || world.sinks.length > history.scenario.sinks.length;
    let place = -1;
    for (const [index, entry] of entries.entries()) {
      const previous = entries[index - 1] ?? { revision: 0, observedAt: 0 };
      if (entry.revision === previous.revision) {
        demand(entry.fingerprint === previous.fingerprint, "One revision shows two states", story);
        continue;
      }
      // Without the archive that was to get it first, nothing proves that a number which may have been used was not.
      const maySkip = !hasArchive || wentOnWithoutAnArchive || lost.has(id) || history.changes.length > 0;
      demand(maySkip || entry.revision === previous.revision + 1, "A revision is skipped", story);
      demand(entry.observedAt > previous.observedAt, "Out of order by observed_at", story);
      const isRepeat = index > 0 && versionOf(entry) === versionOf(previous);
      if (isRepeat && (mayRepeat || entry.revision > previous.revision + 1)) continue;
      place = states.findIndex(({ version }, at) => at > place && version === versionOf(entry));
      demand(place >= 0, isRepeat ? "Doubled as a new revision" : "Out of order", story);
    }
  }
}

/** The index never returns to an older revision, and a stream first hears of revisions in their order. */
function sinksNeverGoBack(history: History) {
  const highest = new Map();
  const heard = new Set();
  for (const { sink, entry, by } of history.world.writes) {
    const { id, revision } = entry;
    if (isArchive(sink) || history.foreign.has(id) || history.lost.has(id)) continue;
    const run = runOf(history, by);
    const isFirst = !heard.has(`${id}/${revision}`);
    if (sink === "stream") heard.add(`${id}/${revision}`);
    // A write that was on its way when its run stalled lands whenever it does.
    if (sink === "stream" && (!isFirst || !isSound(run, "signal", "down") || run.step.act === "replay")) continue;
    const before = highest.get(`${sink}/${id}`) ?? 0;
    demand(
      revision >= before,
      `Out of order in the ${sink}`,
      () => `${run.name} wrote ${revision} of ${short(id)} after ${before}`,
    );
    highest.set(`${sink}/${id}`, revision);
  }
}

/** Guarantee 7: a document's detail is its own event's. */
function noLieIsDelivered({ world, lives }: History) {
  const liedAbout = new Set(world.service.lies.flatMap(({ kind, ids }) => (kind.includes("detail") ? ids : [])));
  for (const { sink, entry } of world.writes.filter(({ entry }) => liedAbout.has(entry.id))) {
    const { detail } = JSON.parse(entry.json).nordstellar;
    const isOwn = detail?.id === entry.id && detail.type === lives.get(entry.id).event.type;
    demand(isOwn, "A false detail was delivered", () => `${short(entry.id)} in the ${sink}`);
  }
}

/** Guarantee 3. */
function nothingIsPaidTwice(history: History) {
  const { world, runs, scenario } = history;
  // A waking run may win a key with fewer documents.
  if (runs.some(({ process }) => process.struck.some(({ kind }) => kind.startsWith("pause") || kind === "late write")))
    return;
  const keptAll = ({ process, sinks }: Run) => {
    // The first archive is what keeps a batch for the others.
    const keeper = sinks.find(isArchive);
    return process.struck.every(
      ({ kind, target }) =>
        kind === "signal" || (keeper && !kind.startsWith("crash") && !["state", keeper].includes(target)),
    );
  };
  const events = [...scenario.events, ...scenario.steps.flatMap(({ event }) => event ?? [])];
  // Without an archive, a refused document is fetched again.
  if (!scenario.sinks.some(isArchive) && events.some(({ refused }) => refused)) return;
  const fetches = world.service.fetches.filter(({ by }) => by !== history.stranger && keptAll(runOf(history, by)));
  const writes = groupBy(world.writes, ({ entry }) => entry.id);
  for (const [id, { length }] of groupBy(fetches, ({ id }) => id)) {
    if (history.lost.has(id) || isUnwanted(history, history.lives.get(id))) continue;
    // So is one that was refused in a replay from an archive that is not among the sinks.
    if (history.foreign.has(id) && events.some(({ refused }) => refused)) continue;
    const revisions = Math.max(0, ...(writes.get(id) ?? []).map(({ entry }) => entry.revision));
    demand(length <= revisions, "Paid twice", () => `${length} details for ${revisions} revisions of ${short(id)}`);
  }
}

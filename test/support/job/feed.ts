import { expect, onTestFinished } from "vitest";
import { startCli } from "../cli.js";
import { testSandbox } from "../sandbox.js";
import { folderPlace } from "./places.js";

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;
export const daysAgo = (days) => Date.now() - days * DAY;

/** Runs command lines with --json and these variables, and by a `testClock`. A run that outlives its test is killed. */
export function commandsWith(variables, clock = undefined) {
  const start = (line, env = {}) => {
    const running = startCli([...line.split(" "), "--json"], { env: { ...variables, ...clock?.env(), ...env } });
    onTestFinished(() => void running.child.kill("SIGKILL"));
    return running;
  };
  const run = (line, env = {}) => start(line, env).done;
  /** Gives the result of a run that must exit 0. */
  const complete = async (line, env = {}) => expectExit(await run(line, env), 0);
  return { start, run, complete };
}

/** A sandbox, a place, and the executable between them. */
export async function openFeed(options = {}, makePlace = folderPlace) {
  const [sandbox, place] = await Promise.all([testSandbox(options), makePlace()]);
  const env = { ...sandbox.env, ...place.env, BREACHPIPE_SINK: place.url };
  return { sandbox, place, env, ...commandsWith(env, options.clock) };
}

/** Gives the run's result. A wrong exit code shows the log. */
export function expectExit(run, code, reason = undefined) {
  expect({ code: run.code, reason: run.result?.reason }, run.stderr).toEqual({ code, reason });
  return run.result;
}

/** The warnings in a run's log, as one text. */
export const loggedWarnings = ({ logs }) =>
  logs.flatMap(({ level, msg }) => (level === "warn" ? [msg] : [])).join("\n");

/** Runs a line until it exits 0, with a full quota each time. Gives every run's result. */
export async function repeat({ sandbox, run }, line, reason, maxRuns) {
  const results = [];
  while (results.length < maxRuns) {
    sandbox.refillQuota();
    const attempt = await run(line);
    results.push(attempt.result);
    if (attempt.code === 0) return results;
    expectExit(attempt, 69, reason);
  }
  return expect.unreachable(`${maxRuns} runs did not finish: ${results.map(({ delivered }) => delivered)}`);
}

export const idsIn = async (place) => (await place.documents()).map(({ event }) => event.id);

const byId = (a, b) => a.id.localeCompare(b.id);

/** Each event's newest document. Fails if a revision stands twice, or repeats the one before. */
export function newestOf(documents) {
  const newest = new Map();
  for (const document of documents.toSorted((a, b) => a.nordstellar.revision - b.nordstellar.revision)) {
    const { id } = document.event;
    const before = newest.get(id)?.nordstellar;
    expect(document.nordstellar.revision, `a revision of ${id}`).not.toBe(before?.revision);
    expect(document.nordstellar.fingerprint, `the content of ${id}`).not.toBe(before?.fingerprint);
    newest.set(id, document);
  }
  return [...newest.values()];
}

/** The place holds exactly these events, as they are now. Those not among the `changed` ids are at revision 1. */
export async function expectHolds(place, summaries, changed = []) {
  const documents = await place.documents();
  const held = newestOf(documents).map(({ "@timestamp": date, event, organization, tags = [], nordstellar }) => ({
    id: event.id,
    project_id: organization.id,
    date,
    tags,
    type: nordstellar.type,
    risk_level: nordstellar.risk_level,
    is_resolved: nordstellar.is_resolved,
    asset: nordstellar.asset,
    detailId: nordstellar.detail?.id,
    revision: nordstellar.revision,
  }));
  const expected = summaries.map(({ id, project_id, date_added, tags, type, risk_level, is_resolved, asset }) => ({
    id,
    project_id,
    date: date_added ?? expect.any(String),
    tags,
    type,
    risk_level,
    is_resolved,
    asset,
    detailId: id,
    revision: 1 + changed.filter((other) => other === id).length,
  }));
  expect(held.sort(byId)).toEqual(expected.sort(byId));
  expect(documents).toHaveLength(summaries.length + (place.isArchive ? changed.length : 0));
}

/** Every event's detail was asked for exactly once. */
export function expectPaidOnce(sandbox) {
  expect(sandbox.detailCounts).toEqual(new Map(sandbox.summaries().map(({ id }) => [id, 1])));
}

/** Resolves the event, or reopens it. Gives its id. */
export const flip = (sandbox, { id, is_resolved }) => sandbox.changeEvent(id, { is_resolved: !is_resolved }).id;

/** Answers the first `allowed` requests for a detail, and keeps the others waiting until `release`. */
export function holdDetails(sandbox, allowed = 0) {
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  let seen = 0;
  const reached = new Promise<void>((resolve) => {
    sandbox.beforeRequest(({ kind }) => {
      if (kind !== "detail" || ++seen <= allowed) return undefined;
      resolve();
      return released;
    });
  });
  return { reached, release };
}

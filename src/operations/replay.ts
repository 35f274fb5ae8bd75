import { hash } from "node:crypto";
import { z } from "zod";
import type { Project } from "../api/source.js";
import { DamagedObjectError, toEntry } from "../destinations/entry.js";
import type { Archive, Batch } from "../destinations/sink.js";
import { SinkError, UsageError } from "../errors.js";
import { originOf } from "../findings/normalizer.js";
import { isObject, type JsonObject, parseJson } from "../json.js";
import type { Range, SinkJob } from "../pipeline/job.js";
import { checkDestinations, retentionFloor, settingsOf, sinkIdentity, stateOf } from "../pipeline/open.js";
import { chooseProjects } from "../pipeline/projects.js";
import { passesRisk, passesType } from "../pipeline/select.js";
import { Tally } from "../pipeline/tally.js";
import { emptyResult, type Outcome, outcomeOf, type RunResult } from "../result.js";
import { childOf, NEVER } from "../signals.js";
import { Cell, type State, uniqueName } from "../state/cell.js";
import { contains, type Interval, overlaps } from "../state/intervals.js";
import { monthRange, type Partition, UNDATED } from "../state/partition.js";
import { rootCell } from "../state/settings.js";
import { copy } from "./copy.js";
import { keysIn, partitionsIn } from "./partitions.js";
import { recordArchived, recordRoot } from "./rebuild.js";

interface Replay {
  job: SinkJob;
  state: State;
  source: Archive;
  signal: AbortSignal;
  tally: Tally;
  range: Interval;
  /** Names this source, these sinks and these settings in the state. */
  name: string;
  pass: string;
  /** Whether the ledger may be told that the documents are delivered. */
  rebuilds: boolean;
  problems: string[];
}

/** Copies an archive into the sinks under today's settings, and brings the ledger up to it. It calls no API. */
export async function replay(
  job: SinkJob,
  source: Archive,
  range: Range & { label?: string } = {},
): Promise<RunResult> {
  const state = stateOf(job);
  const startedAt = state.clock.now();
  const tally = new Tally(job.onProgress);
  const stop = childOf(job.signal);
  const outcome: Outcome = await copyAll({ job, state, source, signal: stop.signal, tally }, range).then(
    () => ({ status: "complete" }),
    outcomeOf,
  );
  stop.abort();
  return {
    ...emptyResult(outcome),
    ...tally.counts,
    duration_ms: state.clock.now() - startedAt,
    projects: [...tally.projects.values()],
  };
}

async function copyAll(
  base: Pick<Replay, "job" | "state" | "source" | "signal" | "tally">,
  { from = 0, to = Infinity, label }: Range & { label?: string },
): Promise<void> {
  const { job, state, source, signal, tally } = base;
  const partitions = await partitionsIn(source, signal);
  if (partitions.length === 0) {
    throw new UsageError(
      `${source.name} holds no documents. Give --source the location that was the --sink, above events/.`,
    );
  }
  await checkDestinations(job, signal);
  const root = await rootCell(state).read();
  const settings = settingsOf(job);
  const name = `replays/${hash("sha256", JSON.stringify([source.name, settings, label ?? [from, to], job.projects, job.excludeProjects])).slice(0, 16)}`;
  const passCell = new Cell(state, `${name}/pass`, z.object({ open: z.string().optional() }));
  const stored = await passCell.update((value) => (value?.open ? undefined : { open: uniqueName(state) }));
  const stateSinks = root?.settings.sinks ?? [];
  const intoItself = job.sinks.some((sink) => sink.name === source.name);
  // What is in one of the state's own archives went to its other sinks too, and would be doubled if it were left out.
  const isOwn = intoItself && stateSinks.includes(sinkIdentity(job, source));
  // Otherwise, a sink of the state that this replay does not fill would never get what the ledger calls delivered.
  const fillsAll = stateSinks.every((sink) => [source.name, ...settings.sinks].includes(sink));
  const replay: Replay = {
    ...base,
    range: { from: Math.max(from, retentionFloor(job, root, state.clock.now())), to },
    name,
    pass: stored?.open ?? "",
    rebuilds: !job.dryRun && (isOwn || fillsAll),
    problems: [],
  };

  const projects = await projectsIn(replay, partitions, root?.projects ?? {});
  const chosen = chooseProjects(projects, job);
  // A ledger that knew only part of its own archive would double the rest.
  const recordsAll = replay.rebuilds && intoItself;
  tally.partitions = partitions.length;
  for (const partition of partitions) {
    const project = chosen.find(({ id }) => id === partition.projectId);
    const inRange = partition.month === UNDATED || overlaps(monthRange(partition.month), replay.range);
    if (recordsAll || (project && inRange)) await copyPartition(replay, partition, project, recordsAll);
    tally.partitionDone();
  }
  // Last, so that no sync starts on a ledger that is half rebuilt.
  if (replay.rebuilds) await recordRoot(job, state, recordsAll ? projects : chosen);
  await passCell.update(() => ({}));
  const [problem] = replay.problems;
  if (problem)
    throw new SinkError(`Not everything was copied (problems: ${replay.problems.length}). The first: ${problem}`);
}

async function copyPartition(
  replay: Replay,
  partition: Partition,
  project: Project | undefined,
  recordsAll: boolean,
): Promise<void> {
  const { job, state, source, signal, pass } = replay;
  const cursor = new Cell(
    state,
    `${replay.name}/${partition.projectId}/${partition.month}`,
    z.object({ pass: z.string(), after: z.string() }),
  );
  const resumed = await cursor.read();
  const keys = await keysIn(source, partition, signal);
  for (const key of keys.filter((key) => resumed?.pass !== pass || key > resumed.after)) {
    signal.throwIfAborted();
    const batch = await readOrReport(replay, key);
    if (!batch) continue;
    const copied = project ? await copyBatch(replay, project, batch) : { key, entries: [] };
    if (replay.rebuilds) await recordArchived({ job, state }, partition, recordsAll ? batch : copied);
    // A repeat would not show a problem that it skipped.
    if (replay.problems.length === 0) await cursor.update(() => ({ pass, after: key }));
  }
}

async function copyBatch(
  { job, state, source, tally, range, problems }: Replay,
  project: Project,
  { key, entries }: Batch,
): Promise<Batch> {
  const { filters = {}, normalizer } = job;
  const now = state.clock.now();
  const wanted = entries
    .filter(({ timestamp }) => contains(range, timestamp))
    .flatMap(({ json }) => {
      const document = parseJson(json) as JsonObject;
      const { type, riskLevel } = originOf(document);
      return passesType(type, filters) && passesRisk(riskLevel, filters)
        ? toEntry(normalizer.renormalize(document, now))
        : [];
    });
  const batch = { key, compression: job.compression, entries: wanted };
  const targets = job.dryRun ? [] : job.sinks.filter((sink) => sink.name !== source.name);
  const { written, refusals } = await copy(targets, batch, job.killSignal ?? NEVER);
  for (const [index, { reason }] of refusals) {
    state.log.warn({ project: project.id, event: wanted[index]?.id }, `Skipped: ${reason}`);
    problems.push(reason);
  }
  tally.add(project, "filtered", entries.length - wanted.length);
  tally.add(project, "failed", refusals.size);
  tally.add(project, "unchanged", wanted.length - written - refusals.size);
  tally.add(project, "delivered", written);
  return batch;
}

async function readOrReport({ source, signal, state, problems }: Replay, key: string): Promise<Batch | undefined> {
  try {
    return await source.read(key, signal);
  } catch (error) {
    if (!(error instanceof DamagedObjectError)) throw error;
    state.log.error({ batch: key }, error.message);
    problems.push(error.message);
    return undefined;
  }
}

/** Names come from the state, or else from each project's first readable document. */
async function projectsIn(
  { source, signal }: Replay,
  partitions: Partition[],
  known: Record<string, string>,
): Promise<Project[]> {
  const nameOf = async (id: string): Promise<string> => {
    for await (const key of source.keys(`project=${id}/`, signal)) {
      const entry = (await source.read(key, signal).catch(() => undefined))?.entries[0];
      const document = entry && parseJson(entry.json);
      if (isObject(document)) return isObject(document.organization) ? String(document.organization.name ?? "") : "";
    }
    return "";
  };
  const projects: Project[] = [];
  for (const id of new Set(partitions.map(({ projectId }) => projectId)))
    projects.push({ id, name: known[id] ?? (await nameOf(id)) });
  return projects;
}

import { hash } from "node:crypto";
import { z } from "zod";
import { DamagedObjectError } from "../destinations/entry.js";
import { type Archive, type Batch, type Entry, isArchive } from "../destinations/sink.js";
import { SinkError, UsageError } from "../errors.js";
import { originOf } from "../findings/normalizer.js";
import { objectOf } from "../findings/values.js";
import { parseJson } from "../json.js";
import { batchesIn, findUnrecorded, keysIn, partitionsIn } from "../partition/archives.js";
import { type CopyPlan, copyBatch } from "../partition/copy.js";
import { whenFree } from "../partition/hold.js";
import {
  type Project,
  passesRisk,
  passesType,
  type Range,
  type RoutedSink,
  type SinkJob,
  sinkId,
  stateOf,
} from "../partition/job.js";
import { type Kept, learnFromNote, learnFromNotes, tryToUpdateNote } from "../partition/notes.js";
import { storedProjects } from "../partition/projects.js";
import { foreignDocuments, namesById, retentionFloor, rootFor, settingsOf } from "../partition/settings.js";
import { isRoutedSink, type ProjectSinks } from "../partition/sinks.js";
import { Tally } from "../partition/tally.js";
import { PartitionWriter } from "../partition/writer.js";
import { emptyResult, type Outcome, outcomeOf, type RunResult } from "../result.js";
import { childOf } from "../signals.js";
import { contains, type Interval, overlaps } from "../state/intervals.js";
import { monthRange, type Partition, UNDATED } from "../state/partition.js";
import { stampKey } from "../state/row.js";
import { type Root, storedRoot } from "../state/settings.js";
import { StateValue, uniqueName } from "../state/value.js";
import { readPartition, type Writing, writingOf } from "./offline.js";

interface Replay extends Writing {
  root: Root | undefined;
  kept: Kept;
  signal: AbortSignal;
  range: Interval;
  /** Where this source, these sinks and these settings keep their progress in the state. */
  key: string;
  /** Names one replay from its start to its end, however often it is stopped. */
  round: string;
  problems: string[];
}

/** One project's documents in the source. */
interface Part {
  project: Project;
  source: Archive;
  partitions: Partition[];
}

/** Copies an archive into the sinks under today's settings, and brings the ledger up to it. It calls no API. */
export async function replay(
  job: SinkJob,
  source: Archive | RoutedSink,
  options: Range & { label?: string } = {},
): Promise<RunResult> {
  const state = stateOf(job);
  const startedAt = state.clock.now();
  const stop = childOf(job.signal);
  const tally = new Tally(state.log, job.onProgress);
  let outcome: Outcome = { status: "complete" };
  try {
    const root = await storedRoot(state).read();
    await copyAll({ ...(await writingOf({ job, state, root }, tally)), root, signal: stop.signal }, source, options);
  } catch (error) {
    outcome = outcomeOf(error);
  }
  stop.abort();
  const { counts, projects, warnings, planned } = tally;
  return {
    ...emptyResult(outcome),
    ...counts,
    duration_ms: state.clock.now() - startedAt,
    projects: [...projects.values()],
    warnings: [...warnings],
    ...(job.dryRun && { dry_run: { would_deliver: planned.documents, estimated_requests: 0 } }),
  };
}

async function copyAll(
  opened: Writing & Pick<Replay, "root" | "signal">,
  source: Archive | RoutedSink,
  { from = 0, to = Infinity, label }: Range & { label?: string },
): Promise<void> {
  const { state, root, signal, tally, sinks, suppressions } = opened;
  const parts = await partsOf(opened, source);
  if (parts.length === 0) {
    throw new UsageError(
      `${source.name} holds no documents. Give --source the location that was the --sink, above events/.`,
    );
  }
  // A replay honours the erasures of its source and of its sinks.
  const noted = await learnFromNotes(
    await sinks.archivesOf(parts.map(({ project }) => project.id)),
    suppressions,
    signal,
  );
  for (const source of new Set(parts.map((part) => part.source))) {
    const note = await learnFromNote(source, suppressions, signal);
    noted.retentionMs ??= note.retentionMs;
    noted.pinned ??= note.pinned;
  }
  // A state that is being rebuilt gets its retention and its pin back.
  const kept = root ?? noted;
  const job = { ...opened.job, retentionMs: opened.job.retentionMs ?? kept.retentionMs };
  const chosen = storedProjects(
    job,
    root,
    parts.map(({ project }) => project),
  );
  const strangers = parts.filter(({ project }) => root?.pinned?.includes(project.id) === false);
  if (strangers.length > 0)
    tally.warn(`This state is pinned, so the source's ${strangers.length} other projects are left out.`);
  await sinks.check(signal);

  const identity = [source.name, settingsOf(job), label ?? [from, to], job.projects, job.excludeProjects];
  const key = `replays/${hash("sha256", JSON.stringify(identity)).slice(0, 16)}`;
  const rounds = new StateValue(state, `${key}/pass`, z.object({ open: z.string().optional() }));
  const round = (await rounds.update((value) => (value?.open ? undefined : { open: uniqueName(state) })))?.open ?? "";
  const range = { from: Math.max(from, retentionFloor(job, root, state.clock.now())), to };
  const replay: Replay = { ...opened, job, kept, range, key, round, problems: [] };
  tally.partitions = parts.reduce((sum, { partitions }) => sum + partitions.length, 0);
  const adopted: Project[] = [];
  for (const part of parts) {
    try {
      if (await copyProject(replay, part, chosen.includes(part.project), source)) adopted.push(part.project);
    } catch (error) {
      // One customer's broken destination costs only that customer.
      if (!(sinks.isRouted && error instanceof Error && sinks.isFailure(error))) throw error;
      tally.of(part.project).error = error.message;
      replay.problems.push(error.message);
    }
  }
  // Last, so that no sync starts on a ledger that is half rebuilt.
  const unerased = adopted.filter(({ id }) => !suppressions.screen.find("project", id));
  if (adopted.length > 0) await recordProjects(replay, unerased, source);
  await rounds.update(() => ({}));
  const [problem] = replay.problems;
  if (problem)
    throw new SinkError(`Not everything was copied (problems: ${replay.problems.length}). The first: ${problem}`);
}

/** A routed source is looked for under the route of each project that the state or --route names. */
async function partsOf(
  { job, root, sinks, signal }: Writing & Pick<Replay, "root" | "signal">,
  given: Archive | RoutedSink,
): Promise<Part[]> {
  const parts = new Map<string, Part>();
  for (const id of isRoutedSink(given) ? Object.keys({ ...root?.projects, ...job.routes }) : [""]) {
    const source = isRoutedSink(given) ? ((await given.open(sinks.routeOf(id))) as Archive) : given;
    for (const partition of await partitionsIn(source, id, signal)) {
      const { projectId } = partition;
      const part = parts.get(projectId) ?? {
        project: { id: projectId, name: root?.projects[projectId] ?? "" },
        source,
        partitions: [],
      };
      parts.set(projectId, part);
      part.partitions.push(partition);
      part.project.name ||= await nameIn(source, partition, signal);
    }
  }
  return [...parts.values()];
}

async function nameIn(source: Archive, partition: Partition, signal: AbortSignal): Promise<string> {
  for await (const {
    entries: [entry],
  } of batchesIn(source, partition, signal)) {
    if (entry) return String(objectOf(objectOf(parseJson(entry.json)).organization).name ?? "");
  }
  return "";
}

/** True if the ledger has learnt of the project's documents. */
async function copyProject(replay: Replay, part: Part, isChosen: boolean, given: { name: string }): Promise<boolean> {
  const { job, signal, tally } = replay;
  const plan = planFor(replay, await replay.sinks.of(part.project.id), part.source, sinkId(job, given));
  // A ledger that knew only part of its own archive would double the rest.
  const takesAll = plan.adopts && plan.sourceIsSink;
  for (const partition of part.partitions) {
    const inRange = partition.month === UNDATED || overlaps(monthRange(partition.month), replay.range);
    if (takesAll || (isChosen && inRange)) {
      const sinks = await replay.sinks.ready(part.project.id, signal);
      const down = plan.targets.find(({ failure }) => failure);
      if (down) throw down.failure;
      const isWanted = isChosen ? await wantedIn(replay, part.source, partition) : undefined;
      const stored = await readPartition(replay, partition, { rebuilds: true });
      const writer = (): PartitionWriter => new PartitionWriter(replay, part.project, stored, sinks);
      const copy = (stop: { signal: AbortSignal }): Promise<void> =>
        copyPartition(replay, writer(), part.source, { ...plan, signal: stop.signal }, isWanted);
      await (job.dryRun ? copy(replay) : whenFree(stored, signal, copy));
    }
    tally.partitionDone();
  }
  for (const { sink } of job.dryRun || !isChosen ? [] : plan.targets) {
    if (isArchive(sink)) await tryToUpdateNote(replay, sink, replay.kept, signal);
  }
  return plan.adopts && (takesAll || isChosen);
}

/** Decides how the job's sinks stand to the state's, and so what the ledger may be told. */
function planFor(
  { job, root, signal, suppressions }: Replay,
  sinks: ProjectSinks,
  source: Archive,
  sourceId: string,
): CopyPlan {
  const asSink = sinks.targets.find(({ sink }) => sink.name === source.name);
  const targets = sinks.targets.filter((target) => target !== asSink);
  const stateSinks = root?.settings.sinks ?? [];
  const others = stateSinks.filter((id) => id !== (asSink?.id ?? sourceId));
  const fillsAll = others.every((id) => targets.some((target) => target.id === id));
  // Whatever gets into one of the state's archives must be in its ledger, or a run would put it there again.
  const reachesArchive = sinks.archives.some(({ id }) => stateSinks.includes(id));
  // An archive that is about to join the state, whose other sinks may be getting new addresses at the same time.
  const isJoining = asSink !== undefined && targets.length >= others.length;
  // What is in one of the state's own archives went to its other sinks too.
  const required = others.length < stateSinks.length ? [] : others;
  return {
    targets,
    required,
    suppressions,
    adopts: fillsAll || reachesArchive || isJoining,
    sourceIsSink: asSink !== undefined,
    dryRun: job.dryRun,
    signal,
  };
}

/** Filters apply to an event: if one of its revisions passes, all are wanted, or the sinks would keep an old rating. */
async function wantedIn(
  { job, range, signal }: Replay,
  source: Archive,
  partition: Partition,
): Promise<(entry: Entry) => boolean> {
  const { filters = {} } = job;
  const inRange = ({ timestamp }: Entry): boolean => contains(range, timestamp);
  // An undated event's revisions each bear the time of their own fetching.
  if (!Object.values(filters).some(Boolean) && partition.month !== UNDATED) return inRange;
  const wanted = new Set<string>();
  for await (const { entries } of batchesIn(source, partition, signal)) {
    for (const entry of entries.filter(inRange)) {
      const { type, riskLevel } = originOf(objectOf(parseJson(entry.json)));
      if (passesType(type, filters) && passesRisk(riskLevel, filters)) wanted.add(stampKey(entry, partition.month));
    }
  }
  return (entry) => wanted.has(stampKey(entry, partition.month));
}

async function copyPartition(
  replay: Replay,
  writer: PartitionWriter,
  source: Archive,
  plan: CopyPlan,
  isWanted: ((entry: Entry) => boolean) | undefined,
): Promise<void> {
  const { job, state, tally, round, problems } = replay;
  const { project, stored } = writer;
  const schema = z.object({ pass: z.string(), after: z.string() });
  const cursor = new StateValue(state, `${replay.key}/${project.id}/${stored.partition.month}`, schema);
  const resumed = await cursor.read();
  for (const key of await keysIn(source, stored.partition, plan.signal)) {
    plan.signal.throwIfAborted();
    const batch = resumed?.pass === round && key <= resumed.after ? undefined : await readOrReport(replay, source, key);
    if (!batch) continue;
    const wanted = isWanted ? batch.entries.filter(isWanted) : [];
    const { written, refusals, suppressed, differing } = await copyBatch(writer, batch, wanted, plan);
    for (const [{ id }, { reason }] of refusals) {
      state.log.warn({ project: project.id, project_name: project.name, event: id }, `Skipped and queued: ${reason}`);
      problems.push(`${reason} It is in the failure queue.`);
    }
    if (differing > 0)
      tally.warn(
        "Some events differ between the source and a sink that another state filled, and were left as the sink has them. Run reconcile, and then: breachpipe verify --repair",
      );
    if (isWanted) {
      tally.add(project, "filtered", batch.entries.length - wanted.length);
      tally.add(project, "failed", refusals.size);
      tally.add(project, "unchanged", wanted.length - written.length - refusals.size - suppressed);
      tally.add(project, "suppressed", suppressed);
      if (job.dryRun) tally.planned.documents += written.length;
      else tally.add(project, "delivered", written.length);
    }
    // A repeat would not show a problem that it skipped.
    if (problems.length === 0) await cursor.update(() => ({ pass: round, after: key }));
  }
}

async function readOrReport(
  { signal, state, problems }: Replay,
  source: Archive,
  key: string,
): Promise<Batch | undefined> {
  try {
    return await source.read(key, signal);
  } catch (error) {
    if (!(error instanceof DamagedObjectError)) throw error;
    state.log.error({ batch: key }, error.message);
    problems.push(error.message);
    return undefined;
  }
}

/** Adds the projects to the state. A state that has no settings yet gets the job's, if its ledger explains the sinks. */
async function recordProjects(
  { job, state, root, kept, signal }: Replay,
  projects: Project[],
  source: { name: string },
): Promise<void> {
  for (const sink of root || job.dryRun ? [] : job.sinks) {
    if (isRoutedSink(sink) || !isArchive(sink) || sink.name === source.name) continue;
    if (await findUnrecorded(state, sink, await partitionsIn(sink, "", signal), signal))
      throw foreignDocuments(job, sink.name);
  }
  await storedRoot(state).update((stored) => {
    const fresh = rootFor(job, undefined, projects);
    if (!stored) return { ...fresh, pinned: fresh.pinned ?? kept.pinned };
    return {
      ...stored,
      projects: { ...namesById(projects), ...stored.projects },
      routes: { ...fresh.routes, ...stored.routes },
    };
  });
}

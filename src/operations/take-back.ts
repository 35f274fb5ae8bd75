import { type Entry, type IndexSink, isArchive, isIndex, type ScanFilter } from "../destinations/sink.js";
import { whenFree } from "../partition/hold.js";
import type { Project, SinkJob } from "../partition/job.js";
import { updateNote } from "../partition/notes.js";
import { projectsOf } from "../partition/projects.js";
import type { Removal } from "../partition/removal.js";
import { inChunks } from "../partition/rewrite.js";
import type { Target } from "../partition/sinks.js";
import { PartitionWriter } from "../partition/writer.js";
import type { Outcome } from "../result.js";
import { NEVER } from "../signals.js";
import type { Partition } from "../state/partition.js";
import { ProjectRecord } from "../state/project.js";
import { type Root, storedRoot } from "../state/settings.js";
import { allPartitions, openExisting, readPartition, requireJobSinks, type Writing, writingOf } from "./offline.js";

/** A sink that we cannot clean. */
export interface NotDone {
  sink: string;
  reason: string;
  /** For Splunk: the search that does it. */
  search?: string;
}

export interface TakeBackResult extends Outcome {
  not_done: NotDone[];
  dry_run?: true;
}

/** What `erase`, `prune` and `reprotect` share: the checks before, and the way through the partitions. */
export class TakeBack {
  private constructor(
    readonly writing: Writing,
    readonly root: Root,
    readonly projects: Project[],
    /** Each once, with the projects that it serves. */
    private readonly targets: Map<Target, Project[]>,
    readonly signal: AbortSignal,
  ) {}

  /** Proves every right that is needed, and changes nothing. `choose` picks the projects; by default, the job's selection. */
  static async open(job: SinkJob, choose?: (known: Project[]) => Project[]): Promise<TakeBack> {
    const signal = job.signal ?? NEVER;
    const offline = await openExisting(job);
    const { root, state } = offline;
    const projects = choose?.(projectsOf(root.projects)) ?? offline.projects;
    requireJobSinks(offline);

    const writing = await writingOf(offline);
    const targets = new Map<Target, Project[]>();
    for (const project of projects.length > 0 || writing.sinks.isRouted ? projects : [{ id: "", name: "" }]) {
      for (const target of (await writing.sinks.of(project.id)).targets)
        targets.set(target, [...(targets.get(target) ?? []), project]);
    }
    if (!job.dryRun) {
      await job.state.check();
      await state.store.checkRemoval?.();
      for (const { sink } of targets.keys()) if (isArchive(sink) || isIndex(sink)) await sink.checkRemoval(signal);
    }
    return new TakeBack(writing, root, projects, targets, signal);
  }

  /** The documents in each index, a chunk at a time. An index may be shared, so without `ofAnyProject` only ours. */
  async *indexed(filter: Omit<ScanFilter, "projectId">, ofAnyProject = false): AsyncGenerator<[IndexSink, Entry[]]> {
    for (const [{ sink }, projects] of this.targets) {
      if (!isIndex(sink)) continue;
      for (const projectId of ofAnyProject ? [undefined] : projects.map(({ id }) => id)) {
        for await (const entries of inChunks(sink.scan({ ...filter, projectId }, this.signal))) yield [sink, entries];
      }
    }
  }

  /** Visits the partitions of the state and the archives that `isWanted`. Each is held, with its intents finished. */
  async eachPartition(
    isWanted: (partition: Partition) => boolean,
    work: (removal: Removal) => Promise<void>,
  ): Promise<void> {
    const { tally } = this.writing;
    // Read now, and not before: a run may have begun a project or a month before it could see what we have written.
    const root = (await storedRoot(this.writing.state).read()) ?? this.root;
    const added = this.writing.job.projects?.length
      ? []
      : projectsOf(root.projects).filter(({ id }) => !(id in this.root.projects));
    const partitions = (await allPartitions(this.writing, root, [...this.projects, ...added], this.signal)).filter(
      isWanted,
    );
    const [down] = this.writing.sinks.failures;
    if (down) throw down;
    tally.partitions += partitions.length;
    for (const partition of partitions) {
      await this.hold(partition, work);
      tally.partitionDone();
    }
  }

  async hold(partition: Partition, work: (removal: Removal) => Promise<void>): Promise<void> {
    const { writing, signal } = this;
    const { dryRun } = writing.job;
    const project = { id: partition.projectId, name: this.root.projects[partition.projectId] ?? "" };
    const stored = await readPartition(writing, partition);
    const sinks = await writing.sinks.of(project.id);
    const visit = async (stop: { signal: AbortSignal }): Promise<void> => {
      const writer = new PartitionWriter(writing, project, stored, sinks);
      if (!dryRun) await writer.finishIntents();
      await work({ writer, dryRun, signal: stop.signal });
    };
    if (dryRun) return visit(this);
    if (stored.checkpoint.lease)
      writing.state.log.info(
        { project: project.id, month: partition.month },
        "Another run holds this partition. Waiting for it.",
      );
    await whenFree(stored, signal, visit, { mustFinish: true });
  }

  /** Copies the suppression list and the retention to each archive. */
  async writeNotes(retentionMs = this.root.retentionMs): Promise<void> {
    for (const { sink } of this.writing.job.dryRun ? [] : this.targets.keys()) {
      if (isArchive(sink))
        await updateNote(sink, this.writing.suppressions, { ...this.root, retentionMs }, this.signal);
    }
  }

  /** Ends the work, and names what it could not reach. `terms` select the same findings in Splunk; `advice` goes with them. */
  async finish(terms: string, advice = ""): Promise<TakeBackResult> {
    const { state, job } = this.writing;
    for (const prefix of ["checkpoints/", "ledger/", "runs/", "settings"]) await state.store.purge?.(prefix);
    const unreadable = [...this.targets].flatMap(([{ sink }, projects]): NotDone | [] => {
      if (isArchive(sink) || isIndex(sink)) return [];
      if (!sink.name.startsWith("splunk+"))
        return { sink: sink.name, reason: "It cannot be read back. Clean whatever received it." };
      const index = /[?&]index=([\w-]+)/.exec(sink.name)?.[1] ?? "*";
      const ours = `organization.id IN (${quotedList(projects.map(({ id }) => id))})`;
      const reason =
        `Splunk's collector cannot delete. Run the search as a user with the role can_delete. ${advice}`.trim();
      return {
        sink: sink.name,
        reason,
        search: `index=${index} sourcetype="nordstellar:finding" ${ours} ${terms} | delete`.replace("  ", " "),
      };
    });
    const reason = "The feed wrote here earlier. If it still exists, clean it under a state of its own.";
    const former = (await this.#formerPlaces()).map((sink) => ({ sink, reason }));
    return { status: "complete", not_done: [...unreadable, ...former], ...(job.dryRun && { dry_run: true }) };
  }

  /** Sinks that were replaced, and the archives of earlier routes. */
  async #formerPlaces(): Promise<string[]> {
    const { state, sinks } = this.writing;
    const places = new Set(Object.keys(this.root.successors));
    for (const { id } of sinks.isRouted ? this.projects : []) {
      for (const name of (await new ProjectRecord(state, id).read()).archives) places.add(name);
    }
    for (const { sink } of this.targets.keys()) places.delete(sink.name);
    return [...places];
  }
}

export const quotedList = (values: string[]): string => values.map((value) => `"${value}"`).join(", ");

import { type IndexSink, isArchive, isIndex } from "../destinations/sink.js";
import { whenFree } from "../partition/hold.js";
import { type Project, type SinkJob, sinkId } from "../partition/job.js";
import { updateNote } from "../partition/notes.js";
import { projectsOf } from "../partition/projects.js";
import type { Removal } from "../partition/removal.js";
import { refuseChanges } from "../partition/settings.js";
import type { Target } from "../partition/sinks.js";
import { PartitionWriter } from "../partition/writer.js";
import type { Outcome } from "../result.js";
import { NEVER } from "../signals.js";
import type { Partition } from "../state/partition.js";
import { type Root, storedRoot } from "../state/settings.js";
import { allPartitions, openExisting, readPartition, type Writing, writingOf } from "./offline.js";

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
    // A sink that is left out would keep the data. Other filters or secrets settings do no harm.
    const current = { ...root.settings, sinks: job.sinks.map((sink) => sinkId(job, sink)).sort() };
    refuseChanges(
      { ...job, acceptChanges: false },
      root,
      projects.filter(({ id }) => job.routes?.[id]),
      current,
    );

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

  /** Each index, with the projects that it serves. */
  get indexes(): [IndexSink, Project[]][] {
    return [...this.targets].flatMap(([{ sink }, projects]) =>
      isIndex(sink) ? [[sink, projects] as [IndexSink, Project[]]] : [],
    );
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
    await (dryRun ? visit(this) : whenFree(stored, signal, visit, { mayGiveWay: false }));
  }

  /** Copies the suppression list and the retention to each archive. */
  async writeNotes(retentionMs = this.root.retentionMs): Promise<void> {
    for (const { sink } of this.writing.job.dryRun ? [] : this.targets.keys()) {
      if (isArchive(sink))
        await updateNote(sink, this.writing.suppressions, { ...this.root, retentionMs }, this.signal);
    }
  }

  /** Ends the work. `terms` select the same findings in Splunk. */
  async finish(terms: string): Promise<TakeBackResult> {
    const { state, job } = this.writing;
    for (const prefix of ["checkpoints/", "ledger/", "runs/", "settings"]) await state.store.purge?.(prefix);
    const not_done = [...this.targets.keys()].flatMap(({ sink }): NotDone | [] => {
      if (isArchive(sink) || isIndex(sink)) return [];
      const index = /[?&]index=([\w-]+)/.exec(sink.name)?.[1] ?? "*";
      return sink.name.startsWith("splunk+")
        ? {
            sink: sink.name,
            reason: "Splunk's collector cannot delete. Run the search as a user with the role can_delete.",
            search: `index=${index} sourcetype="nordstellar:finding" ${terms} | delete`,
          }
        : { sink: sink.name, reason: "It cannot be read back. Clean whatever received it." };
    });
    return { status: "complete", not_done, ...(job.dryRun && { dry_run: true }) };
  }
}

import { DamagedObjectError } from "../destinations/entry.js";
import { type Archive, isArchive, type Sink } from "../destinations/sink.js";
import { refresh } from "../pipeline/deliver.js";
import type { Job, SinkJob } from "../pipeline/job.js";
import { planEach, type Task } from "../pipeline/plan.js";
import { Run } from "../pipeline/run.js";
import { workThrough } from "../pipeline/schedule.js";
import type { RunResult } from "../result.js";
import { NEVER } from "../signals.js";
import type { State } from "../state/cell.js";
import { type Interval, spanOf, union } from "../state/intervals.js";
import type { Partition } from "../state/partition.js";
import { type Row, rowKey, stampKey } from "../state/row.js";
import { DAY_MS } from "../time.js";
import { copy } from "./copy.js";
import { keysIn } from "./partitions.js";

/** For each sink, the rows whose document it lacks, by row key. */
export type Lacking = Map<Sink | Archive, Map<string, Row>>;

/** Copies what any archive has, and gives the rows that none had. */
export async function repairFromArchives(
  job: SinkJob,
  state: State,
  partition: Partition,
  lacking: Lacking,
  signal: AbortSignal,
): Promise<Row[]> {
  for (const source of job.sinks.filter(isArchive)) {
    const targets = [...lacking].filter(([sink, rows]) => sink !== source && rows.size > 0);
    for (const key of targets.length > 0 ? await keysIn(source, partition, signal) : []) {
      signal.throwIfAborted();
      const stored = await source.read(key, signal).catch((error: unknown) => {
        if (!(error instanceof DamagedObjectError)) throw error;
      });
      for (const [sink, rows] of targets) {
        const found = (stored?.entries ?? []).filter(
          (entry) => rows.get(stampKey(entry, partition.month))?.revision === entry.revision,
        );
        const entries = found.map((entry) => refresh(entry, job.normalizer, state.clock.now()));
        const { refusals } = await copy(
          [sink],
          { key, compression: job.compression, entries },
          job.killSignal ?? NEVER,
        );
        for (const [index, { reason }] of refusals)
          state.log.warn({ event: found[index]?.id }, `Not repaired from the archive: ${reason}`);
        // An index refuses a document that was just deleted from it, but takes a newer revision.
        for (const entry of found.filter((_, index) => !refusals.has(index)))
          rows.delete(stampKey(entry, partition.month));
      }
    }
  }
  return [...new Map([...lacking.values()].flatMap((rows) => [...rows])).values()];
}

/** Lists the rows' days again and delivers them to every sink as a new revision. */
export function redeliver(job: Job, wanted: { partition: Partition; rows: Row[] }[]): Promise<RunResult> {
  const run = new Run(job, "repair");
  return run.perform(async (projects) => {
    const tasks = await planEach(run, projects, async (project) => {
      const months = new Map<string, Row[]>();
      for (const { partition, rows } of wanted.filter(({ partition }) => partition.projectId === project.id)) {
        months.set(partition.month, [...(months.get(partition.month) ?? []), ...rows]);
      }
      return [...months].map(
        ([month, rows]): Task => ({ project, month, ranges: daySpans(rows), forced: new Set(rows.map(rowKey)) }),
      );
    });
    await workThrough(run, tasks);
  });
}

function daySpans(rows: Row[]): Interval[] {
  const days = new Map<number, Interval>();
  for (const { date } of rows) {
    const day = Math.floor(date / DAY_MS);
    const span = days.get(day);
    days.set(day, spanOf(span ? [date, span.from, span.to - 1] : [date]));
  }
  return union([...days.values()]);
}

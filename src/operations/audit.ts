import { hash } from "node:crypto";
import { isArchive } from "../destinations/sink.js";
import type { SinkJob } from "../pipeline/job.js";
import type { Holding } from "../state/holding.js";
import { contains, type Interval, overlaps } from "../state/intervals.js";
import { batchPrefix, monthRange, type Partition } from "../state/partition.js";
import { ProjectRecord } from "../state/project.js";
import { dateOf, type Row, rowKey } from "../state/row.js";
import { compareArchive, compareIndex, type Findings, type Mismatch, type Slice } from "./compare.js";
import { look, type Offline } from "./offline.js";
import { keysIn, partitionsIn } from "./partitions.js";
import type { Lacking } from "./repair.js";

// A larger partition is compared in several shares, and its objects are read once for each.
const MAX_SLICE_ROWS = 100_000;

export interface Difference extends Mismatch {
  sink: string;
  project: string;
  month: string;
}

export interface Audit extends Offline {
  job: SinkJob;
  range: Interval;
  signal: AbortSignal;
  onChecked(count: number): void;
  onDifference(difference: Difference): void;
}

type Mend = (partition: Partition, lacking: Lacking) => Promise<void>;

/** Compares every partition of the state and of the archives. It takes no lease, so runs may go on beside it. */
export async function auditAll(audit: Audit, mend?: Mend): Promise<undefined> {
  const { job, state, root, projects, range, signal } = audit;
  const partitions = new Map<string, Partition>();
  const add = (partition: Partition): unknown => partitions.set(batchPrefix(partition), partition);
  for (const { id } of projects) {
    for (const month of (await new ProjectRecord(state, id).read()).months) add({ projectId: id, month });
  }
  const isChosen = ({ projectId }: Partition): boolean =>
    projects.some(({ id }) => id === projectId) || (!job.projects?.length && root?.projects[projectId] === undefined);
  for (const archive of job.sinks.filter(isArchive))
    (await partitionsIn(archive, signal)).filter(isChosen).forEach(add);
  for (const partition of partitions.values()) {
    // Events without a date are in no narrower range than all of time.
    if (overlaps(monthRange(partition.month), range)) await auditPartition(audit, partition, mend);
  }
}

async function auditPartition(audit: Audit, partition: Partition, mend?: Mend): Promise<void> {
  const { job, signal } = audit;
  const archives = job.sinks.filter(isArchive);
  const earlier = new Set((await Promise.all(archives.map((archive) => keysIn(archive, partition, signal)))).flat());
  const holding = await look(audit, partition);
  const count = Math.max(
    1,
    Math.ceil(holding.checkpoint.segments.reduce((sum, { rows }) => sum + rows, 0) / MAX_SLICE_ROWS),
  );
  for (let index = 0; index < count; index++) {
    const slice = await readSlice(audit, holding, index, count);
    const settled = new Set(
      [...earlier].filter((key) => !holding.checkpoint.pending.some((intent) => intent.key === key)),
    );
    const lacking: Lacking = new Map();
    for (const sink of job.sinks) {
      const rows = new Map<string, Row>();
      const findings: Findings = {
        report: (mismatch) =>
          audit.onDifference({ ...mismatch, sink: sink.name, project: partition.projectId, month: partition.month }),
        lacks: (row, kind) => {
          rows.set(rowKey(row), row);
          findings.report({ kind, id: row.id, revision: row.revision });
        },
      };
      if (isArchive(sink))
        await compareArchive(sink, slice, { keys: await keysIn(sink, partition, signal), settled }, findings, signal);
      else if (sink.lookup) await compareIndex(sink, slice, findings, signal);
      lacking.set(sink, rows);
    }
    audit.onChecked([...slice.rows.values()].filter(({ status }) => status === "delivered").length);
    await mend?.(partition, lacking);
  }
}

async function readSlice(audit: Audit, holding: Holding, index: number, count: number): Promise<Slice> {
  const { month } = holding.partition;
  const holds = (id: string, date: number): boolean =>
    contains(audit.range, date) && (count === 1 || Number.parseInt(hash("sha1", id).slice(0, 8), 16) % count === index);
  const { checkpoint } = holding;
  const rows = new Map<string, Row>();
  for (const { name } of checkpoint.segments.filter((segment) => overlaps(segment, audit.range))) {
    for (const row of await holding.ledger.rows((segment) => segment.name === name))
      if (holds(row.id, row.date)) rows.set(rowKey(row), row);
  }
  // A run merged a segment away meanwhile, and the checkpoint was read again.
  if (holding.checkpoint !== checkpoint) return readSlice(audit, holding, index, count);
  return { month, rows, isFirst: index === 0, holds: (stamp) => holds(stamp.id, dateOf(stamp, month)) };
}

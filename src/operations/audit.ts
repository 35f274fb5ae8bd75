import { hash } from "node:crypto";
import { DamagedObjectError } from "../destinations/entry.js";
import { type Archive, isArchive, type Sink, type Stamp } from "../destinations/sink.js";
import { batchKeyOf, keysIn, partitionsIn } from "../partition/archives.js";
import type { Project } from "../partition/job.js";
import { type ProjectSinks, type Target, unlessDown } from "../partition/sinks.js";
import { contains, type Interval, overlaps } from "../state/intervals.js";
import { monthRange, type Partition, UNDATED } from "../state/partition.js";
import type { PartitionState } from "../state/partition-state.js";
import { ProjectRecord } from "../state/project.js";
import { dateOf, type LedgerRow, rowKey, stampKey, takenRevision } from "../state/row.js";
import { type Offline, readPartition, type Writing } from "./offline.js";

// A larger partition is compared in several shares, and its objects are read once for each.
const MAX_SHARE_ROWS = 100_000;
const LOOKUP_SIZE = 500;

/** `unrecorded` is a document that the ledger does not know, and `damaged` an object that does not decode. */
export const DIFFERENCES = ["missing", "stale", "doubled", "unrecorded", "damaged"] as const;

export interface Difference {
  kind: (typeof DIFFERENCES)[number];
  id?: string;
  revision?: number;
  batch?: string;
  sink: string;
  project: string;
  month: string;
}

export interface Audit extends Pick<Offline, "root" | "projects">, Writing {
  range: Interval;
  signal: AbortSignal;
}

/** What the comparison of one share of a partition found. */
export interface Compared {
  project: Project;
  stored: PartitionState;
  /** Delivered events that were looked for. */
  checked: number;
  differences: Difference[];
  /** For each sink, the rows whose newest revision it lacks, by row key. */
  lacking: Map<Target, Map<string, LedgerRow>>;
}

/** A part of one partition's ledger that is small enough to hold. */
interface Share {
  partition: Partition;
  rows: Map<string, LedgerRow>;
  holds(stamp: Stamp): boolean;
  isFirst: boolean;
}

type Report = (difference: Pick<Difference, "kind" | "id" | "revision" | "batch">, lacked?: LedgerRow) => void;

/** Compares every partition of the state and of the archives. It takes no lease, so runs may go on beside it. */
export async function* auditAll(audit: Audit): AsyncGenerator<Compared> {
  const { job, state, root, range, signal } = audit;
  const projects = new Map(audit.projects.map((project) => [project.id, project]));
  const months = new Map<string, Set<string>>();
  const add = ({ projectId, month }: Partition): unknown =>
    months.set(projectId, (months.get(projectId) ?? new Set()).add(month));
  const listed = new Set<Target>();
  for (const projectId of [...projects.keys()]) {
    for (const month of (await new ProjectRecord(state, projectId).read()).months) add({ projectId, month });
  }
  // An archive may also hold projects that the state has never heard of.
  for (const id of projects.size > 0 ? projects.keys() : ["none"]) {
    for (const archive of (await audit.sinks.of(id)).archives.filter((archive) => !listed.has(archive))) {
      listed.add(archive);
      for (const partition of (await unlessDown(archive, () => partitionsIn(archive.sink, "", signal))) ?? []) {
        const isStranger = !job.projects?.length && root?.projects[partition.projectId] === undefined;
        if (projects.has(partition.projectId) || isStranger) add(partition);
      }
    }
  }
  for (const [projectId, all] of months) {
    const project = projects.get(projectId) ?? { id: projectId, name: "" };
    // Events without a date are in no narrower range than all of time.
    for (const month of [...all].filter((month) => overlaps(monthRange(month), range))) {
      yield* auditPartition(audit, project, { projectId, month }, await audit.sinks.of(projectId));
    }
  }
}

async function* auditPartition(
  audit: Audit,
  project: Project,
  partition: Partition,
  sinks: ProjectSinks,
): AsyncGenerator<Compared> {
  const { signal } = audit;
  const listings = sinks.archives.map((archive) => unlessDown(archive, () => keysIn(archive.sink, partition, signal)));
  const earlier = (await Promise.all(listings)).flatMap((keys) => keys ?? []);
  const stored = await readPartition(audit, partition);
  const count = Math.max(
    1,
    Math.ceil(stored.checkpoint.segments.reduce((sum, { rows }) => sum + rows, 0) / MAX_SHARE_ROWS),
  );
  for (let index = 0; index < count; index++) {
    const share = await readShare(audit.range, stored, index, count);
    // The ledger must know these: they were there before it was read, and are not pending.
    const settled = new Set(
      earlier.filter((key) => !stored.checkpoint.pending.some((intent) => intent.key === batchKeyOf(key))),
    );
    const checked = [...share.rows.values()].filter(({ status }) => status === "delivered").length;
    const compared: Compared = { project, stored, checked, differences: [], lacking: new Map() };
    for (const target of sinks.targets) {
      const { sink } = target;
      const lacking = new Map<string, LedgerRow>();
      const report: Report = (difference, lacked) => {
        compared.differences.push({ ...difference, sink: sink.name, project: project.id, month: partition.month });
        if (lacked) compared.lacking.set(target, lacking.set(rowKey(lacked), lacked));
      };
      await unlessDown(target, () =>
        isArchive(sink)
          ? compareArchive(sink, share, settled, report, signal)
          : compareIndex(sink, share, report, signal),
      );
    }
    yield compared;
  }
}

async function readShare(range: Interval, stored: PartitionState, index: number, count: number): Promise<Share> {
  const { checkpoint, partition } = stored;
  const holds = (id: string, date: number): boolean =>
    contains(range, date) && (count === 1 || Number.parseInt(hash("sha1", id).slice(0, 8), 16) % count === index);
  const rows = new Map<string, LedgerRow>();
  for (const { name } of checkpoint.segments.filter((segment) => overlaps(segment, range))) {
    for (const row of await stored.ledger.rows((segment) => segment.name === name))
      if (holds(row.id, row.date)) rows.set(rowKey(row), row);
  }
  // A run merged a segment away meanwhile, and the checkpoint was read again.
  if (stored.checkpoint !== checkpoint) return readShare(range, stored, index, count);
  return { partition, rows, isFirst: index === 0, holds: (stamp) => holds(stamp.id, dateOf(stamp, partition.month)) };
}

async function compareArchive(
  archive: Archive,
  share: Share,
  settled: Set<string>,
  report: Report,
  signal: AbortSignal,
): Promise<void> {
  const found = new Map<string, number[]>();
  for (const batch of await keysIn(archive, share.partition, signal)) {
    signal.throwIfAborted();
    const stored = await archive.read(batch, signal).catch((error: unknown) => {
      if (!(error instanceof DamagedObjectError)) throw error;
      if (share.isFirst) report({ kind: "damaged", batch });
    });
    for (const entry of stored?.entries.filter(share.holds) ?? []) {
      const { id, revision } = entry;
      const key = stampKey(entry, share.partition.month);
      const revisions = found.get(key) ?? [];
      if (revision > takenRevision(share.rows.get(key))) {
        if (settled.has(batch)) report({ kind: "unrecorded", id, revision, batch });
      } else if (revisions.includes(revision)) {
        report({ kind: "doubled", id, revision, batch });
      } else {
        found.set(key, [...revisions, revision]);
      }
    }
  }
  for (const [key, row] of share.rows) {
    const revisions = found.get(key);
    if (row.status !== "delivered" || revisions?.includes(row.revision)) continue;
    report({ kind: revisions ? "stale" : "missing", id: row.id, revision: row.revision }, row);
  }
}

async function compareIndex(sink: Sink, share: Share, report: Report, signal: AbortSignal): Promise<void> {
  const delivered = [...share.rows.values()].filter(({ status }) => status === "delivered");
  for (let start = 0; sink.lookup && start < delivered.length; start += LOOKUP_SIZE) {
    signal.throwIfAborted();
    const rows = delivered.slice(start, start + LOOKUP_SIZE);
    const found = await sink.lookup(
      rows.map(({ id }) => id),
      signal,
    );
    const stamps = new Map(found.map((stamp) => [stamp.id, stamp]));
    for (const row of rows) {
      const stamp = stamps.get(row.id);
      if (stamp && !isStale(stamp, row, share.partition)) continue;
      report({ kind: stamp ? "stale" : "missing", id: row.id, revision: row.revision }, row);
    }
  }
}

function isStale(stamp: Stamp, row: LedgerRow, { projectId, month }: Partition): boolean {
  // The index holds one document for each id. An event that moved to another date or project has another row there.
  if ((stamp.projectId ?? projectId) !== projectId || (month !== UNDATED && stamp.timestamp !== row.date)) return false;
  return stamp.revision < row.revision || (stamp.revision === row.revision && stamp.fingerprint !== row.fingerprint);
}

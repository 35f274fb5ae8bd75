import { hash } from "node:crypto";
import { DamagedObjectError } from "../destinations/entry.js";
import { type Archive, isArchive, type Sink, type Stamp } from "../destinations/sink.js";
import { batchKeyOf, keysIn } from "../partition/archives.js";
import type { Project } from "../partition/job.js";
import type { Screen } from "../partition/screen.js";
import { type ProjectSinks, type Target, unlessDown } from "../partition/sinks.js";
import { contains, type Interval, overlaps } from "../state/intervals.js";
import { monthRange, type Partition, UNDATED } from "../state/partition.js";
import type { PartitionState } from "../state/partition-state.js";
import { dateOf, type LedgerRow, rowKey, stampKey, takenRevision } from "../state/row.js";
import { allPartitions, type Offline, readPartition, type Writing } from "./offline.js";

// A larger partition is compared in several shares, and its objects are read once for each.
const MAX_SHARE_ROWS = 100_000;
const LOOKUP_SIZE = 500;

/** `unrecorded` is a document that the ledger does not know, `damaged` an object that does not decode, and `unerased` a document that should be gone. */
export const DIFFERENCES = ["missing", "stale", "doubled", "unrecorded", "damaged", "unerased"] as const;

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
  /** Documents with stolen secrets in the clear, in the sink that has the most. */
  kept: number;
  /** For each sink, the rows whose newest revision it lacks, by row key. */
  lacking: Map<Target, Map<string, LedgerRow>>;
}

/** A part of one partition's ledger that is small enough to hold. */
interface Share {
  partition: Partition;
  rows: Map<string, LedgerRow>;
  holds(stamp: Stamp): boolean;
  isFirst: boolean;
  screen: Screen;
}

type Report = (difference: Pick<Difference, "kind" | "id" | "revision" | "batch">, lacked?: LedgerRow) => void;

/** Compares every partition of the state and of the archives. It takes no lease, so runs may go on beside it. */
export async function* auditAll(audit: Audit): AsyncGenerator<Compared> {
  for (const partition of await allPartitions(audit, audit.root, audit.projects, audit.signal)) {
    const project = { id: partition.projectId, name: audit.root?.projects[partition.projectId] ?? "" };
    // Events without a date are in no narrower range than all of time.
    if (overlaps(monthRange(partition.month), audit.range))
      yield* auditPartition(audit, project, partition, await audit.sinks.of(project.id));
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
    const share = await readShare(audit, stored, index, count);
    // The ledger must know these: they were there before it was read, and are not pending.
    const settled = new Set(
      earlier.filter((key) => !stored.checkpoint.pending.some((intent) => intent.key === batchKeyOf(key))),
    );
    const checked = [...share.rows.values()].filter(({ status }) => status === "delivered").length;
    const compared: Compared = { project, stored, checked, kept: 0, differences: [], lacking: new Map() };
    for (const target of sinks.targets) {
      const { sink } = target;
      const lacking = new Map<string, LedgerRow>();
      const report: Report = (difference, lacked) => {
        compared.differences.push({ ...difference, sink: sink.name, project: project.id, month: partition.month });
        if (lacked) compared.lacking.set(target, lacking.set(rowKey(lacked), lacked));
      };
      const kept = await unlessDown(target, () =>
        isArchive(sink)
          ? compareArchive(sink, share, settled, report, signal)
          : compareIndex(sink, share, report, signal),
      );
      compared.kept = Math.max(compared.kept, kept ?? 0);
    }
    yield compared;
  }
}

async function readShare(audit: Audit, stored: PartitionState, index: number, count: number): Promise<Share> {
  const { checkpoint, partition } = stored;
  const {
    range,
    suppressions: { screen },
  } = audit;
  const holds = (id: string, date: number): boolean =>
    contains(range, date) && (count === 1 || Number.parseInt(hash("sha1", id).slice(0, 8), 16) % count === index);
  const rows = new Map<string, LedgerRow>();
  for (const { name } of checkpoint.segments.filter((segment) => overlaps(segment, range))) {
    for (const row of await stored.ledger.rows((segment) => segment.name === name))
      if (holds(row.id, row.date)) rows.set(rowKey(row), row);
  }
  // A run merged a segment away meanwhile, and the checkpoint was read again.
  if (stored.checkpoint !== checkpoint) return readShare(audit, stored, index, count);
  return {
    partition,
    rows,
    screen,
    isFirst: index === 0,
    holds: (stamp) => holds(stamp.id, dateOf(stamp, partition.month)),
  };
}

/** Gives the number of documents that hold stolen secrets in the clear. So does `compareIndex`. */
async function compareArchive(
  archive: Archive,
  share: Share,
  settled: Set<string>,
  report: Report,
  signal: AbortSignal,
): Promise<number> {
  const found = new Map<string, number[]>();
  let kept = 0;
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
      if (entry.secrets === "keep") kept++;
      if (
        share.screen.holds(share.rows.get(key)) ||
        share.screen.document(entry, share.partition.projectId).entry !== entry
      ) {
        report({ kind: "unerased", id, revision, batch });
      }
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
  return kept;
}

async function compareIndex(sink: Sink, share: Share, report: Report, signal: AbortSignal): Promise<number> {
  const expected = [...share.rows.values()].filter((row) => row.status === "delivered" || share.screen.holds(row));
  let kept = 0;
  for (let start = 0; sink.lookup && start < expected.length; start += LOOKUP_SIZE) {
    signal.throwIfAborted();
    const rows = expected.slice(start, start + LOOKUP_SIZE);
    const found = await sink.lookup(
      rows.map(({ id }) => id),
      signal,
    );
    const stamps = new Map(found.map((stamp) => [stamp.id, stamp]));
    for (const row of rows) {
      const stamp = stamps.get(row.id);
      const { id, revision } = row;
      if (stamp?.secrets === "keep") kept++;
      if (row.status === "erased") {
        if (stamp && isSameEvent(stamp, row, share.partition)) report({ kind: "unerased", id, revision });
      } else if (!stamp || (isSameEvent(stamp, row, share.partition) && isStale(stamp, row))) {
        report({ kind: stamp ? "stale" : "missing", id, revision }, row);
      }
    }
  }
  return kept;
}

/** The index holds one document for each id. An event that moved to another date or project has another row there. */
function isSameEvent(stamp: Stamp, row: LedgerRow, { projectId, month }: Partition): boolean {
  return (stamp.projectId ?? projectId) === projectId && (month === UNDATED || stamp.timestamp === row.date);
}

function isStale(stamp: Stamp, row: LedgerRow): boolean {
  return stamp.revision < row.revision || (stamp.revision === row.revision && stamp.fingerprint !== row.fingerprint);
}

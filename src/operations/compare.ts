import { DamagedObjectError } from "../destinations/entry.js";
import type { Archive, Sink, Stamp } from "../destinations/sink.js";
import { UNDATED } from "../state/partition.js";
import { type Row, stampKey, takenRevision } from "../state/row.js";

const LOOKUP_SIZE = 500;

export const DIFFERENCES = ["missing", "stale", "doubled", "unrecorded", "damaged"] as const;

export interface Mismatch {
  /** `unrecorded` is a document that the ledger does not know, and `damaged` an object that does not decode. */
  kind: (typeof DIFFERENCES)[number];
  id?: string;
  revision?: number;
  batch?: string;
}

/** A share of one partition's ledger that is small enough to hold. */
export interface Slice {
  month: string;
  rows: Map<string, Row>;
  /** Whether a document belongs to this share. */
  holds(stamp: Stamp): boolean;
  isFirst: boolean;
}

export interface Findings {
  report(mismatch: Mismatch): void;
  /** The delivered row whose newest revision the sink lacks. */
  lacks(row: Row, kind: "missing" | "stale"): void;
}

/** `settled` are the keys that the ledger must know: they were there before it was read, and are not pending. */
export async function compareArchive(
  archive: Archive,
  slice: Slice,
  { keys, settled }: { keys: string[]; settled: Set<string> },
  findings: Findings,
  signal: AbortSignal,
): Promise<void> {
  const found = new Map<string, number[]>();
  for (const batch of keys) {
    signal.throwIfAborted();
    const stored = await archive.read(batch, signal).catch((error: unknown) => {
      if (!(error instanceof DamagedObjectError)) throw error;
      if (slice.isFirst) findings.report({ kind: "damaged", batch });
    });
    for (const entry of stored?.entries.filter(slice.holds) ?? []) {
      const { id, revision } = entry;
      const key = stampKey(entry, slice.month);
      const row = slice.rows.get(key);
      const revisions = found.get(key) ?? [];
      if (revision > takenRevision(row)) {
        if (settled.has(batch)) findings.report({ kind: "unrecorded", id, revision, batch });
      } else if (revisions.includes(revision)) {
        findings.report({ kind: "doubled", id, revision, batch });
      } else {
        found.set(key, [...revisions, revision]);
      }
    }
  }
  for (const [key, row] of slice.rows) {
    const revisions = found.get(key);
    if (row.status === "delivered" && !revisions?.includes(row.revision))
      findings.lacks(row, revisions ? "stale" : "missing");
  }
}

export async function compareIndex(sink: Sink, slice: Slice, findings: Findings, signal: AbortSignal): Promise<void> {
  const delivered = [...slice.rows.values()].filter(({ status }) => status === "delivered");
  for (let start = 0; start < delivered.length; start += LOOKUP_SIZE) {
    signal.throwIfAborted();
    const rows = delivered.slice(start, start + LOOKUP_SIZE);
    const stamps = new Map(
      (
        await sink.lookup?.(
          rows.map(({ id }) => id),
          signal,
        )
      )?.map((stamp) => [stamp.id, stamp]),
    );
    for (const row of rows) {
      const stamp = stamps.get(row.id);
      if (!stamp) findings.lacks(row, "missing");
      else if (isStale(stamp, row, slice.month)) findings.lacks(row, "stale");
    }
  }
}

function isStale(stamp: Stamp, row: Row, month: string): boolean {
  // The event's date changed, and the index holds it under the row of its other date.
  if (month !== UNDATED && stamp.timestamp !== row.date) return false;
  return stamp.revision < row.revision || (stamp.revision === row.revision && stamp.fingerprint !== row.fingerprint);
}

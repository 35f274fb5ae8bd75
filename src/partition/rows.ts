import type { Entry } from "../destinations/sink.js";
import { originOf } from "../findings/normalizer.js";
import type { Summary } from "../findings/summary.js";
import { objectOf } from "../findings/values.js";
import { parseJson } from "../json.js";
import type { Item } from "../state/checkpoint.js";
import { NO_DATE, type Partition, UNDATED } from "../state/partition.js";
import { dateOf, type LedgerRow } from "../state/row.js";
import { MINUTE_MS } from "../time.js";

const PARKED_AFTER = 10;
const retryDelayMs = (attempts: number): number => 10 * MINUTE_MS * 2 ** (attempts - 2);

export function deliveredRow({ summary, fingerprint, revision, refetch }: Item): LedgerRow {
  return { id: summary.id, date: summary.dateAdded ?? NO_DATE, fingerprint, revision, status: "delivered", refetch };
}

export function archivedRow(entry: Entry, month: string): LedgerRow {
  const { id, fingerprint, revision } = entry;
  return { id, date: dateOf(entry, month), fingerprint, revision, status: "delivered" };
}

export function pendingRow(item: Item): LedgerRow {
  const { summary, attempts, exposed, sentAnew } = item;
  const reason = "A run ended before delivering it";
  return { ...deliveredRow(item), status: "pending", summary, attempts, exposed, sentAnew, reason };
}

/** Due at the next run, then after 10 minutes, and twice as long each time. */
export function failedRow(item: Item, reason: string, now: number): LedgerRow {
  const attempts = item.attempts + 1;
  const row = { ...pendingRow(item), reason, attempts };
  if (attempts >= PARKED_AFTER) return { ...row, status: "parked" };
  return { ...row, status: "failed", retryAt: attempts === 1 ? 0 : now + retryDelayMs(attempts) };
}

/** A time further off than the longest delay was set by a wrong clock. */
export function isDue(retryAt: number, now: number): boolean {
  return retryAt <= now || retryAt > now + retryDelayMs(PARKED_AFTER);
}

/** There is nothing to ask the service for, so it is parked at once. */
export function invalidRow(id: string, date: number): LedgerRow {
  const reason = "The listed row has no valid event id. Tell the vendor, then drop it";
  return { id, date, fingerprint: "", revision: 1, status: "parked", reason, attempts: 1 };
}

export function droppedRow({ id, date, fingerprint, revision, exposed }: LedgerRow): LedgerRow {
  return { id, date, fingerprint, revision, exposed, status: "dropped" };
}

/** A queued row as an item to try again. */
export function itemOfRow(row: LedgerRow, observedAt: number): Item | undefined {
  const { summary, fingerprint, revision, attempts = 0, exposed, refetch, sentAnew } = row;
  return summary && { summary, fingerprint, revision, observedAt, attempts, exposed, refetch, sentAnew };
}

/** An archived document as an item to queue. Its summary lacks whatever --drop-field removed. */
export function itemOfEntry(entry: Entry, { projectId, month }: Partition): Item {
  const { id, fingerprint, revision, observedAt, timestamp } = entry;
  const document = objectOf(parseJson(entry.json));
  const { module, is_resolved: isResolved, asset } = objectOf(document.nordstellar);
  const dateAdded = month === UNDATED ? null : timestamp;
  const summary = {
    id,
    projectId,
    ...originOf(document),
    module,
    isResolved,
    dateAdded,
    asset,
    tags: document.tags ?? [],
  };
  return { summary: summary as Summary, fingerprint, revision, observedAt, attempts: 0, exposed: true };
}

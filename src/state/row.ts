import { z } from "zod";
import type { Stamp } from "../destinations/sink.js";
import { isGuid, type Summary } from "../findings/summary.js";
import { isObject } from "../json.js";
import { NO_DATE, UNDATED } from "./partition.js";

export const storedSummary = z.custom<Summary>(
  (value) => isObject(value) && isGuid(value.id) && typeof value.type === "string" && Array.isArray(value.tags),
);

/** For an event that the sinks have had as it is: it raises no alert, and keeps its `event.created` if that is known. */
export const sentAnew = z.object({ createdAt: z.number().optional() });

/** Only these sinks lack the document. The others got it in this batch. */
const refused = z.object({ sinks: z.array(z.string()), batch: z.string(), observedAt: z.number() });
export type Refused = z.infer<typeof refused>;

/** What the ledger knows of one event. Only a queued row has a summary, and so personal data. */
export const rowSchema = z.object({
  /** The event's id, or the hash of a listed row that had none. */
  id: z.string(),
  date: z.number(),
  fingerprint: z.string(),
  revision: z.int(),
  /** `pending` was selected by a run that ended before it could deliver it. */
  status: z.enum(["delivered", "pending", "failed", "parked", "dropped", "erased"]),
  /** The hash of the suppression. */
  erasedBy: z.string().optional(),
  /** The `backfill --refetch` that this revision belongs to. */
  refetch: z.string().optional(),
  sentAnew: sentAnew.optional(),
  summary: storedSummary.optional(),
  reason: z.string().optional(),
  attempts: z.int().optional(),
  retryAt: z.number().optional(),
  /** This revision may have reached a sink, so its number cannot be given to another summary. */
  exposed: z.boolean().optional(),
  refused: refused.optional(),
});
export type LedgerRow = z.infer<typeof rowSchema>;

/** An event whose date changes counts as a new one, since its old row may lie in any partition. */
export const rowKey = ({ id, date }: { id: string; date: number }): string => `${id}@${date}`;

/** The date under which the ledger files a document of this month. */
export const dateOf = ({ timestamp }: Stamp, month: string): number => (month === UNDATED ? NO_DATE : timestamp);
export const stampKey = (stamp: Stamp, month: string): string => rowKey({ id: stamp.id, date: dateOf(stamp, month) });
export const summaryKey = ({ id, dateAdded }: Summary): string => rowKey({ id, date: dateAdded ?? NO_DATE });

export const isQueued = (row: LedgerRow): boolean => ["pending", "failed", "parked"].includes(row.status);

/** The highest revision that may have reached a sink. */
export function takenRevision(row: LedgerRow | undefined): number {
  if (!row) return 0;
  return row.status === "delivered" || row.exposed ? row.revision : row.revision - 1;
}

import type { Checkpoint, Segment } from "../state/checkpoint.js";
import type { PartitionState } from "../state/partition-state.js";
import type { LedgerRow } from "../state/row.js";
import { droppedRow } from "./rows.js";

export type CheckpointChange = (checkpoint: Checkpoint) => Partial<Checkpoint>;

/** Puts rows into the ledger and changes the checkpoint, in one conditional write. One call at a time, under the lease. */
export async function recordRows(stored: PartitionState, rows: LedgerRow[], change?: CheckpointChange): Promise<void> {
  await replaceSegments(stored, () => stored.ledger.stage(rows), change);
}

export async function removeRows(
  stored: PartitionState,
  isRemoved: (row: LedgerRow) => boolean,
  change: CheckpointChange,
): Promise<void> {
  await replaceSegments(stored, () => stored.ledger.stageWithout(isRemoved), change);
}

async function replaceSegments(
  stored: PartitionState,
  stage: () => Promise<Segment[]>,
  change?: CheckpointChange,
): Promise<void> {
  const before = stored.checkpoint.segments;
  const segments = await stage();
  await stored.lease.update((checkpoint) => ({ ...change?.(checkpoint), segments }));
  await stored.ledger.discard(before, segments);
}

/** Takes rows off the failure queue, and gives their ids. */
export async function dropQueued(stored: PartitionState, picks: (row: LedgerRow) => boolean): Promise<string[]> {
  const rows = (await stored.ledger.queued()).filter(picks);
  await recordRows(stored, rows.map(droppedRow));
  return rows.map(({ id }) => id);
}

import { z } from "zod";
import { type State, StateValue } from "./value.js";

/** One thing that was erased. It holds no address and no id, only their salted hash. */
const suppression = z.object({
  kind: z.enum(["person", "event", "project"]),
  salt: z.string(),
  hash: z.string(),
  erasedAt: z.number(),
  /** A lifted entry stays, so that an old copy of the list cannot bring it back. */
  liftedAt: z.number().optional(),
  /** Findings, over all runs of the erasure that named it. */
  removed: z.int(),
  redacted: z.int(),
});
export type Suppression = z.infer<typeof suppression>;

export const suppressionsSchema = z.array(suppression);

export function storedSuppressions(state: State): StateValue<Suppression[]> {
  return new StateValue(state, "suppressions", suppressionsSchema);
}

export const changedAt = ({ erasedAt, liftedAt }: Suppression): number => liftedAt ?? erasedAt;

/** Every entry of both, each in its later state. */
export function mergeSuppressions(ours: Suppression[], theirs: Suppression[]): Suppression[] {
  const merged = new Map(ours.map((entry) => [entry.hash, entry]));
  for (const entry of theirs) {
    const known = merged.get(entry.hash);
    if (!known || changedAt(entry) > changedAt(known)) merged.set(entry.hash, entry);
  }
  return [...merged.values()];
}

import { z } from "zod";
import { type State, StateValue } from "./value.js";

export const RUN_COMMANDS = ["sync", "backfill", "reconcile", "retry", "repair", "deliver"] as const;
export type RunCommand = (typeof RUN_COMMANDS)[number];

const lastRun = z.object({
  startedAt: z.number(),
  endedAt: z.number(),
  status: z.string(),
  reason: z.string().optional(),
  message: z.string().optional(),
  delivered: z.int(),
  failed: z.int(),
  requests: z.int(),
  quota: z.object({ limit: z.number().optional(), remaining: z.number(), resetAt: z.number().optional() }).optional(),
  /** Messages by project id. */
  errors: z.record(z.string(), z.string()),
  /** The end of the last run that was complete: this one or an earlier one. */
  succeededAt: z.number().optional(),
});
export type LastRun = z.infer<typeof lastRun>;

/** For people and monitors only: no run reads it to decide anything. */
export function storedLastRun(state: State, command: RunCommand): StateValue<LastRun> {
  return new StateValue(state, `runs/${command}`, lastRun);
}

import { emptyResult, type Outcome, type Progress, type RunResult } from "../result.js";
import type { Log } from "../runtime.js";
import { exitCode } from "./exit-code.js";
import type { Invocation } from "./invocation.js";
import { logsText } from "./terminal/log.js";
import { printJson, printSummary } from "./terminal/output.js";
import { summarize } from "./terminal/summary.js";

export function logOutcome({ status, message }: Outcome, log: Log, fields: Record<string, unknown>): void {
  if (status !== "complete") log[status === "failed" ? "error" : "warn"](fields, message ?? status);
}

/** A bare outcome is filled in from the last progress, or with zeros. */
export function resultOf(outcome: Outcome, progress: Progress | undefined): RunResult {
  return { ...emptyResult(outcome), duration_ms: Math.round(performance.now()), ...progress?.counts, ...outcome };
}

/** Ends the output of a run. */
export async function reportResult(result: RunResult, invocation: Invocation, log: Log): Promise<void> {
  const text = logsText(invocation.style);
  const { message, projects, ...totals } = result;
  logOutcome(result, log, text ? { retry_at: result.retry_at } : totals);
  if (!text && result.status === "complete") log.info(totals, "Run complete");

  if (invocation.style.json) await printJson(result);
  else if ("settings" in invocation && (exitCode(result) !== 2 || result.delivered > 0)) {
    await printSummary(summarize(result), invocation.settings);
  }
}

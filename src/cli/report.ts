import { closeSync, constants, openSync, writeFileSync } from "node:fs";
import { errorCode } from "../errors.js";
import { emptyResult, type Outcome, type Progress, type RunResult } from "../result.js";
import type { Log } from "../runtime.js";
import type { Invocation } from "./arguments.js";
import { exitCode } from "./exit-code.js";
import { logsText } from "./terminal/log.js";
import { printJson, printSummary } from "./terminal/output.js";
import { summarize } from "./terminal/summary.js";
import { plain } from "./terminal/text.js";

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

// Kubernetes keeps no more than this of a container's message.
const MAX_BYTES = 4096;
const CUT = " [...] ";
// Without blocking, or a pipe that nobody reads would keep the process from ending.
const FLAGS = constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC | constants.O_NONBLOCK;

/** One line. A long one loses its middle, since the cause comes first and the remedy last. */
export function terminationMessage({ status, reason, message, retry_at }: Outcome): string {
  const retry = retry_at ? ` Requests are available again at ${retry_at}.` : "";
  const text = plain(status === "complete" ? status : `${status} (${reason}): ${message}${retry}`);
  const bytes = Buffer.from(`${text}\n`);
  if (bytes.length <= MAX_BYTES) return bytes.toString();
  const half = Math.floor((MAX_BYTES - CUT.length) / 2);
  // A character that the cut splits is decoded as U+FFFD.
  return `${bytes.subarray(0, half)}${CUT}${bytes.subarray(-half)}`.replaceAll("\uFFFD", "");
}

/** Writes in place, since Kubernetes mounts the file itself. A failure is only a warning. */
export function writeTerminationLog(path: string | undefined, outcome: Outcome, log: Log): void {
  if (path === undefined) return;
  try {
    const file = openSync(path, FLAGS);
    writeFileSync(file, terminationMessage(outcome));
    closeSync(file);
  } catch (error) {
    log.warn({}, `Cannot write to ${path} (${errorCode(error)}). Give --termination-log a file that may be written.`);
  }
}

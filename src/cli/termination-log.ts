import { closeSync, constants, openSync, writeFileSync } from "node:fs";
import { errorCode } from "../errors.js";
import type { Outcome } from "../result.js";
import type { Log } from "../runtime.js";
import { plain } from "./terminal/text.js";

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

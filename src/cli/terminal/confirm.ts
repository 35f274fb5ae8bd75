import { createInterface } from "node:readline";
import { UsageError } from "../../errors.js";

/** Asks on standard error. Anything but a yes is a no. Without a terminal it throws, since a script would hang. */
export async function confirm(question: string, signal: AbortSignal): Promise<boolean> {
  if (!process.stdin.isTTY) {
    throw new UsageError("This asks first, and there is no terminal to ask at. Pass --yes to go ahead.", "usage");
  }
  process.stderr.write(`${question} [y/N] `);
  for await (const answer of createInterface({ input: process.stdin, terminal: false, signal })) {
    return /^y(es)?$/i.test(answer.trim());
  }
  process.stderr.write("\n");
  signal.throwIfAborted();
  return false;
}

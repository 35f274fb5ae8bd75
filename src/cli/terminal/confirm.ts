import { createInterface } from "node:readline";
import { UsageError } from "../../errors.js";

/** A script would hang at a question. */
export function requireTerminal(): void {
  if (process.stdin.isTTY) return;
  throw new UsageError("This asks first, and there is no terminal to ask at. Pass --yes to go ahead.", "usage");
}

/** Asks on standard error. Anything but a yes is a no. */
export async function confirm(question: string, signal: AbortSignal): Promise<boolean> {
  requireTerminal();
  process.stderr.write(`${question} [y/N] `);
  for await (const answer of createInterface({ input: process.stdin, terminal: false, signal })) {
    return /^y(es)?$/i.test(answer.trim());
  }
  process.stderr.write("\n");
  signal.throwIfAborted();
  return false;
}

import pLimit from "p-limit";
import type { Client } from "../api/client.js";
import { ApiError } from "../errors.js";
import { childOf } from "../signals.js";

export type Change =
  | { id: string; outcome: "done" }
  | { id: string; outcome: "failed"; error: ApiError }
  /** The whole run had to stop, for this reason, before the change was confirmed. */
  | { id: string; outcome: "stopped"; error: unknown };

/** Resolves or reopens each event, several at once, and gives every outcome in the order of the ids. */
export async function* setEachResolved(
  client: Client,
  ids: string[],
  resolved: boolean,
  signal: AbortSignal,
): AsyncGenerator<Change> {
  const stop = childOf(signal);
  // More than the client sends at once, so that an item that waits to retry leaves no slot idle.
  const limit = pLimit(client.concurrency * 4);
  const change = async (id: string): Promise<Change> => {
    try {
      stop.signal.throwIfAborted();
      await client.setResolved(id, resolved, stop.signal);
      return { id, outcome: "done" };
    } catch (error) {
      if (error instanceof ApiError) return { id, outcome: "failed", error };
      stop.abort(error);
      return { id, outcome: "stopped", error };
    }
  };
  try {
    yield* ids.map((id) => limit(change, id));
  } finally {
    stop.abort();
  }
}

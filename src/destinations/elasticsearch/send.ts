import { UsageError } from "../../errors.js";
import { backOff } from "../retry.js";
import type { Entry, Rejection } from "../sink.js";
import { sendBulk } from "./bulk.js";
import { classifyBulkItem } from "./classify.js";
import type { Cluster } from "./cluster.js";
import { lookup } from "./lookup.js";
import type { Reply } from "./reply.js";

/** An entry with its position in the batch. */
interface Placed {
  index: number;
  entry: Entry;
}

interface Answered extends Placed {
  item: Reply;
}

function encode({ entry }: Placed): string[] {
  const id = JSON.stringify(entry.id);
  return [`{"index":{"_id":${id},"version":${entry.observedAt},"version_type":"external_gte"}}`, entry.json];
}

/** One answer for each entry. A document that is too large even alone is answered by the 413. */
async function sendHalving(cluster: Cluster, placed: Placed[], signal: AbortSignal): Promise<Answered[]> {
  const { reply, items } = await sendBulk(cluster, placed.flatMap(encode), signal);
  if (!items && reply.status !== 413) throw cluster.refusal(reply);
  if (items || placed.length === 1) return placed.map((one, at) => ({ ...one, item: items?.[at] ?? reply }));
  const half = Math.ceil(placed.length / 2);
  const first = await sendHalving(cluster, placed.slice(0, half), signal);
  return first.concat(await sendHalving(cluster, placed.slice(half), signal));
}

/** Upserts the entries, resending those that the server could not take yet. Gives those that it did not store. */
export async function upsert(
  cluster: Cluster,
  entries: Entry[],
  signal: AbortSignal,
): Promise<Record<"rejected" | "superseded", Answered[]>> {
  const unstored: Record<"rejected" | "superseded", Answered[]> = { rejected: [], superseded: [] };
  let pending: Placed[] = entries.map((entry, index) => ({ index, entry }));
  for (let attempt = 0; ; attempt++) {
    const again: Answered[] = [];
    for (const answered of await sendHalving(cluster, pending, signal)) {
      const verdict = classifyBulkItem(answered.item);
      if (verdict === "fatal") throw cluster.refusal(answered.item);
      if (verdict === "retry") again.push(answered);
      else if (verdict !== "delivered") unstored[verdict].push(answered);
    }
    if (!again[0]) return unstored;
    await backOff(cluster.connection, attempt, cluster.refusal(again[0].item), signal);
    pending = again;
  }
}

/** A conflict is success, except with a deleted document: the index holds on to its version for a while. */
export async function findDeleted(cluster: Cluster, superseded: Placed[], signal: AbortSignal): Promise<Rejection[]> {
  try {
    const ids = superseded.map(({ entry }) => entry.id);
    const present = new Set((await lookup(cluster, ids, signal)).map(({ id }) => id));
    const reason = "it was deleted from the index, which refuses it for another minute (index.gc_deletes)";
    return superseded.filter(({ entry }) => !present.has(entry.id)).map(({ index }) => ({ index, reason }));
  } catch (error) {
    // A writer need not have the right to read.
    if (error instanceof UsageError && error.reason === "credentials") return [];
    throw error;
  }
}

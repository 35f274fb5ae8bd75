import { isObject } from "../../json.js";
import type { Cluster } from "./cluster.js";
import { type Reply, succeeded } from "./reply.js";

interface BulkReply {
  reply: Reply;
  /** One for each operation, in order. Absent when the request as a whole failed. */
  items?: Reply[];
}

function toItem(item: unknown): Reply | undefined {
  const body = isObject(item) ? item.index : undefined;
  return isObject(body) && typeof body.status === "number" ? { status: body.status, body } : undefined;
}

/** Sends pairs of lines, each an `index` action and its document, as they are. */
export async function sendBulk(cluster: Cluster, operations: string[], signal?: AbortSignal): Promise<BulkReply> {
  const request = { index: cluster.location.index, operations, filter_path: "error,items.*.status,items.*.error" };
  const reply = await cluster.send((client, options) => client.bulk(request, options), signal);
  // Bulk answers 200 even when items fail.
  const listed: unknown[] = succeeded(reply) && Array.isArray(reply.body.items) ? reply.body.items : [];
  const items = listed.map(toItem).filter((item) => item !== undefined);
  return items.length * 2 === operations.length && items.length === listed.length ? { reply, items } : { reply };
}

import { isObject } from "../../json.js";
import { stampOf } from "../entry.js";
import { backOff } from "../retry.js";
import type { Stamp } from "../sink.js";
import type { Cluster } from "./cluster.js";
import { isMissingIndex, type Reply, succeeded } from "./reply.js";

const IDS_PER_REQUEST = 1000;
const STAMP_FIELDS = "@timestamp,event.id,nordstellar.revision,nordstellar.fingerprint,nordstellar.observed_at";

async function lookupChunk(cluster: Cluster, ids: string[], signal: AbortSignal): Promise<Stamp[]> {
  const request = { index: cluster.location.index, ids, _source_includes: STAMP_FIELDS };
  for (let attempt = 0; ; attempt++) {
    const reply = await cluster.send((client, options) => client.mget(request, options), signal);
    if (isMissingIndex(reply)) return [];
    const docs = succeeded(reply) && Array.isArray(reply.body.docs) ? reply.body.docs.filter(isObject) : [];
    if (docs.length !== ids.length) throw cluster.refusal(reply);
    // An unavailable shard fails its own documents, with no status, inside a 200. They must not read as absent.
    const failed = docs
      .map((body): Reply => ({ status: 503, body }))
      .find((doc) => typeof doc.body.found !== "boolean" && !isMissingIndex(doc));
    if (!failed) return docs.flatMap((doc) => stampOf(doc._source) ?? []);
    await backOff(cluster.connection, attempt, cluster.refusal(failed), signal);
  }
}

/** Gets by id are real-time, unlike a search. */
export async function lookup(cluster: Cluster, ids: string[], signal: AbortSignal): Promise<Stamp[]> {
  const stamps: Stamp[] = [];
  for (let start = 0; start < ids.length; start += IDS_PER_REQUEST) {
    stamps.push(...(await lookupChunk(cluster, ids.slice(start, start + IDS_PER_REQUEST), signal)));
  }
  return stamps;
}

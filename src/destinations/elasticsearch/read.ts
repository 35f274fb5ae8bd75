import { isObject } from "../../json.js";
import { chunks, stampOf } from "../entry.js";
import type { Reply } from "../remote.js";
import type { Entry, ScanFilter, Stamp } from "../sink.js";
import { type Cluster, OVERSIZE } from "./cluster.js";
import { errorType, isMissingIndex, succeeded } from "./reply.js";

const IDS_PER_REQUEST = 1000;
const STAMP_FIELDS =
  "@timestamp,event.id,organization.id,nordstellar.revision,nordstellar.fingerprint,nordstellar.observed_at,nordstellar.secrets";
const FIRST_PAGE_SIZE = 10;
const MAX_PAGE_SIZE = 1000;
const PAGE_BYTES = 4 * 2 ** 20;

export interface Found {
  stamp: Stamp;
  /** The index's own version of the document. */
  version: number;
}

async function getMany(cluster: Cluster, ids: string[], signal: AbortSignal): Promise<Found[]> {
  const request = { index: cluster.location.index, ids, _source_includes: STAMP_FIELDS };
  for (let attempt = 0; ; attempt++) {
    const reply = await cluster.send((client, options) => client.mget(request, options), signal);
    if (isMissingIndex(reply)) return [];
    const docs = succeeded(reply) && Array.isArray(reply.body.docs) ? reply.body.docs.filter(isObject) : [];
    if (docs.length !== ids.length) throw cluster.refusal(reply, "read");
    // An unavailable shard or a missing right fails each document inside a 200, with no status of its own.
    const failed = docs
      .map((body): Reply => ({ status: 503, body }))
      .find((doc) => typeof doc.body.found !== "boolean" && !isMissingIndex(doc));
    if (!failed) {
      return docs.flatMap(({ _source, _version }) => {
        const stamp = stampOf(_source);
        return stamp ? { stamp, version: Number(_version) } : [];
      });
    }
    if (errorType(failed) === "security_exception") throw cluster.refusal({ ...failed, status: 403 }, "read");
    await cluster.backOff(attempt, failed, signal);
  }
}

/** Gets by id are real-time, unlike a search. */
export async function lookup(cluster: Cluster, ids: string[], signal: AbortSignal): Promise<Found[]> {
  const found: Found[] = [];
  for (const some of chunks(ids, IDS_PER_REQUEST)) found.push(...(await getMany(cluster, some, signal)));
  return found;
}

/** A page that lacks a shard's documents must not pass for a whole one. */
function requireAllShards(cluster: Cluster, reply: Reply, right: string): void {
  const { _shards: shards, timed_out } = reply.body;
  if (!succeeded(reply) || !isObject(shards)) throw cluster.refusal(reply, right);
  if (timed_out || shards.failed !== 0) throw cluster.refusal({ status: 503, body: {} });
}

function queryOf({ projectId, from, to }: ScanFilter): object {
  const range = { gte: Number.isFinite(from) ? from : undefined, lt: Number.isFinite(to) ? to : undefined };
  const filter: object[] = [{ exists: { field: "event.id" } }];
  if (projectId !== undefined) filter.push({ term: { "organization.id": projectId } });
  if ((range.gte ?? range.lt) !== undefined)
    filter.push({ range: { "@timestamp": { ...range, format: "epoch_millis" } } });
  return { bool: { filter } };
}

export async function* scan(cluster: Cluster, filter: ScanFilter, signal: AbortSignal): AsyncGenerator<Entry> {
  for await (const { source, json } of searchAll(cluster, { query: queryOf(filter), sort: ["event.id"] }, signal)) {
    const stamp = stampOf(source);
    if (stamp) yield { ...stamp, json };
  }
}

/**
 * Every hit among what was stored before the call. Pages follow each other by the search's `sort`, which must be unique
 * and moved by no write. Each is sized by the bytes of the one before.
 */
export async function* searchAll(
  cluster: Cluster,
  search: { query: object; sort: string[]; _source?: string[] },
  signal?: AbortSignal,
): AsyncGenerator<{ source: unknown; json: string }> {
  const { index } = cluster.location;
  const refreshed = await cluster.send((client, options) => client.indices.refresh({ index }, options), signal);
  if (isMissingIndex(refreshed)) return;
  requireAllShards(cluster, refreshed, "maintenance, or indices:admin/refresh");

  let after: unknown;
  for (let size = FIRST_PAGE_SIZE; ; ) {
    const body = { ...search, size, search_after: after, track_total_hits: false };
    const request = { index, allow_partial_search_results: false, body };
    const reply = await cluster.send((client, { headers, ...options }) => {
      // Uncompressed, so that the cap on a reply bounds the memory that it takes.
      return client.search(request as object, { ...options, headers: { ...headers, "accept-encoding": "identity" } });
    }, signal);
    if (reply.status === OVERSIZE && size > 1) {
      size = Math.ceil(size / 8);
      continue;
    }
    requireAllShards(cluster, reply, "read");
    const hits = isObject(reply.body.hits) ? reply.body.hits.hits : undefined;
    if (!Array.isArray(hits) || !hits.every(isObject)) throw cluster.refusal(reply);
    let bytes = 1;
    for (const { _source: source } of hits) {
      const json = JSON.stringify(source ?? null);
      bytes += json.length;
      yield { source, json };
    }
    if (hits.length < size) return;
    const last = hits.at(-1)?.sort;
    if (!last || String(last) === String(after)) throw cluster.refusal(reply);
    after = last;
    size = Math.min(MAX_PAGE_SIZE, size * 4, Math.ceil((size * PAGE_BYTES) / bytes));
  }
}

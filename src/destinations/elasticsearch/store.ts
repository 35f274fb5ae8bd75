import { StateError } from "../../errors.js";
import { isObject } from "../../json.js";
import type { Connection } from "../connection.js";
import type { ElasticLocation } from "../location.js";
import type { StateStore, Stored } from "../store.js";
import { Cluster } from "./cluster.js";
import { isConflict, isMissingIndex, type Reply, succeeded } from "./reply.js";
import { ensureIndex, prepareIndex, type Template } from "./setup.js";

const KEYS_PER_PAGE = 1000;
const MAX_REFRESH_MS = 3000;

function stateTemplate(index: string): Template {
  // `text` is left unmapped: it is kept in the source and never indexed.
  const mappings = { dynamic: false, properties: { key: { type: "keyword" } } };
  return { index_patterns: [index], priority: 250, template: { mappings } };
}

/** Reverse proxies tend to decode an escaped slash, and no key has a dot. */
const idOf = (key: string): string => key.replaceAll("/", ".");

function conditionFor(version: string | undefined): object {
  if (version === undefined) return { op_type: "create" };
  const [term, sequence] = version.split(":").map(Number);
  return { if_primary_term: term, if_seq_no: sequence };
}

class ElasticStore implements StateStore {
  readonly name: string;
  private readonly index: string;
  private readonly cluster: Cluster;
  private indexExists = false;

  constructor(location: ElasticLocation, connection: Connection) {
    this.name = location.name;
    this.index = location.index;
    this.cluster = new Cluster(location, connection, StateError);
  }

  async check(): Promise<void> {
    await prepareIndex(this.cluster, stateTemplate(this.index));
    this.indexExists = true;
    // Proves the right to read.
    await this.get("breachpipe-probe");
  }

  async get(key: string): Promise<Stored | undefined> {
    const request = { index: this.index, id: idOf(key) };
    const reply = await this.cluster.send((client, options) => client.get(request, options));
    // Any other 404 is a proxy's, and taking it for "no such key" would start the history afresh.
    if (isMissingIndex(reply) || (reply.status === 404 && reply.body.found === false)) return undefined;
    const version = this.versionOf(reply);
    const source = reply.body._source;
    if (isObject(source) && typeof source.text === "string") return { text: source.text, version };
    throw new StateError(`${key} in ${this.name} was not written by breachpipe. Restore it, or pass another --state.`);
  }

  async put(key: string, text: string, version: string | undefined): Promise<string | undefined> {
    if (!this.indexExists) await ensureIndex(this.cluster, stateTemplate(this.index));
    this.indexExists = true;
    const request = { index: this.index, id: idOf(key), document: { key, text }, ...conditionFor(version) };
    const reply = await this.cluster.send((client, options) => client.index(request, options));
    return isConflict(reply) ? undefined : this.versionOf(reply);
  }

  async delete(key: string): Promise<void> {
    const request = { index: this.index, id: idOf(key) };
    const reply = await this.cluster.send((client, options) => client.delete(request, options));
    const gone = reply.body.result === "deleted" || reply.body.result === "not_found" || isMissingIndex(reply);
    if (!gone) throw this.cluster.refusal(reply);
  }

  async *list(prefix: string): AsyncIterable<string> {
    await this.tryRefresh();
    let keys: string[] = [];
    do {
      keys = await this.page(prefix, keys.at(-1));
      yield* keys;
    } while (keys.length === KEYS_PER_PAGE);
  }

  close(): Promise<void> {
    return this.cluster.close();
  }

  /** A list may lag, so a failure is left for the search to report. An unavailable shard would hold this for a minute. */
  private async tryRefresh(): Promise<void> {
    const signal = AbortSignal.timeout(MAX_REFRESH_MS);
    await this.cluster
      .send((client, options) => client.indices.refresh({ index: this.index }, options), signal)
      .catch(() => undefined);
  }

  private async page(prefix: string, after: string | undefined): Promise<string[]> {
    const request = {
      index: this.index,
      // A range, because search.allow_expensive_queries can forbid prefixes. A tilde sorts after any part of a key.
      query: { range: { key: { gt: after ?? prefix, lt: `${prefix}~` } } },
      sort: ["key"],
      size: KEYS_PER_PAGE,
      _source: false,
      allow_partial_search_results: false,
    };
    const reply = await this.cluster.send((client, options) => client.search(request, options));
    if (isMissingIndex(reply)) return [];
    const hits = isObject(reply.body.hits) ? reply.body.hits.hits : undefined;
    if (!Array.isArray(hits)) throw this.cluster.refusal(reply);
    return hits.filter(isObject).map(({ _id }) => String(_id).replaceAll(".", "/"));
  }

  private versionOf(reply: Reply): string {
    const { _primary_term: term, _seq_no: sequence } = reply.body;
    if (succeeded(reply) && typeof term === "number" && typeof sequence === "number") return `${term}:${sequence}`;
    throw this.cluster.refusal(reply);
  }
}

export function openElasticStore(location: ElasticLocation, connection: Connection): StateStore {
  return new ElasticStore(location, connection);
}

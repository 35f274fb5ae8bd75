import { UsageError } from "../../errors.js";
import { isObject, type JsonObject } from "../../json.js";
import { backOff } from "../retry.js";
import { sendBulk } from "./bulk.js";
import type { Cluster } from "./cluster.js";
import { mappingDifference } from "./mapping.js";
import { describeReply, errorType, isBlock, isConflict, isMissingIndex, isTransient, succeeded } from "./reply.js";

export interface Template {
  index_patterns: string[];
  priority: number;
  template: { mappings: JsonObject };
}

/** Installs the template and the index where they are missing, and proves that documents can be written. */
export async function prepareIndex(cluster: Cluster, template: Template, signal?: AbortSignal): Promise<void> {
  const { kind, name, index } = cluster.location;
  if (kind === "elasticsearch" && /^(logs|metrics|synthetics|traces)-.*-/.test(index)) {
    throw new UsageError(`${name} has a name that Elasticsearch keeps for data streams. Name another index.`);
  }
  // The index comes first, so that no template is left on one that turns out to be someone else's.
  await ensureIndex(cluster, template, signal);
  await installTemplate(cluster, template, signal);
  await probeWrite(cluster, signal);
}

/** Leaves the index in place with the template's mapping, or throws. Runs may race here. */
export async function ensureIndex(cluster: Cluster, { template }: Template, signal?: AbortSignal): Promise<void> {
  const { index } = cluster.location;
  const readMapping = () => cluster.send((client, options) => client.indices.getMapping({ index }, options), signal);
  let reply = await readMapping();
  if (isMissingIndex(reply)) {
    await createIndex(cluster, template, signal);
    reply = await readMapping();
  }
  if (!succeeded(reply)) throw cluster.refusal(reply);
  const mappings = Object.values(reply.body).map((found) => (isObject(found) ? found.mappings : undefined));
  if (mappings.length === 0 || !mappings.every(isObject)) throw cluster.refusal(reply);
  const problem = problemWith(mappings, template.mappings);
  if (problem) throw new UsageError(`${cluster.location.name} ${problem}. Name an index that does not exist yet.`);
}

function problemWith(mappings: JsonObject[], expected: JsonObject): string | undefined {
  const [mapping = {}] = mappings;
  if (mapping._data_stream_timestamp) return "is a data stream, which cannot update a document by its id";
  if (mappings.length > 1) return "is an alias of several indices, in which one id could stand twice";
  const difference = mappingDifference(expected, mapping);
  return difference && `has a mapping that is not ours: ${difference}`;
}

async function createIndex(cluster: Cluster, body: Template["template"], signal?: AbortSignal): Promise<void> {
  const { name, index } = cluster.location;
  const reply = await cluster.send((client, options) => client.indices.create({ index, body }, options), signal);
  if (succeeded(reply) || errorType(reply) === "resource_already_exists_exception") return;
  if (reply.status === 403 && !isBlock(reply)) {
    throw new UsageError(
      `${name} does not exist, and these credentials may not create it. Have an administrator grant create_index on ` +
        `${index}, or run PUT /_index_template/${templateName(index)} and then PUT /${index}, as shown in ` +
        "docs/destinations/elasticsearch.md.",
      "credentials",
    );
  }
  if (errorType(reply) === "illegal_argument_exception") {
    throw new UsageError(
      `${name} cannot be created (${describeReply(reply)}). Another template may claim the name for a data stream: ` +
        `see POST /_index_template/_simulate_index/${index}, and name another index.`,
    );
  }
  throw cluster.refusal(reply);
}

const templateName = (index: string): string => `breachpipe-${index}`;

/** The template serves an index that is deleted in mid-write. One that exists stays, with an administrator's edits. */
async function installTemplate(cluster: Cluster, body: Template, signal?: AbortSignal): Promise<void> {
  const name = templateName(cluster.location.index);
  let reply = await cluster.send((client, options) => client.indices.getIndexTemplate({ name }, options), signal);
  if (reply.status === 404) {
    reply = await cluster.send((client, options) => client.indices.putIndexTemplate({ name, body }, options), signal);
  }
  if (succeeded(reply)) return;
  // A writer with the least privileges gets a 403 on every run.
  cluster.connection.log[reply.status === 403 ? "debug" : "warn"](
    { template: name, answer: describeReply(reply) },
    "Going on without installing the index template, since the mapping is in place",
  );
}

/** A write whose condition cannot hold. It meets the same rights and blocks as any other, and changes nothing. */
export async function probeWrite(cluster: Cluster, signal?: AbortSignal): Promise<void> {
  const action = { index: { _id: "breachpipe-probe", if_seq_no: 0, if_primary_term: 1, pipeline: "_none" } };
  for (let attempt = 0; ; attempt++) {
    const { reply, items } = await sendBulk(cluster, [JSON.stringify(action), "{}"], signal);
    const item = items?.[0] ?? reply;
    if (isConflict(item)) return;
    if (!isTransient(item)) throw cluster.refusal(item);
    await backOff(cluster.connection, attempt, cluster.refusal(item), signal);
  }
}

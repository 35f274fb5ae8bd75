import { SinkError } from "../../errors.js";
import { indexTemplate } from "../../findings/index-template.js";
import type { Connection } from "../connection.js";
import type { ElasticLocation } from "../location.js";
import type { Sink } from "../sink.js";
import { rejectionReason } from "./classify.js";
import { Cluster } from "./cluster.js";
import { lookup } from "./lookup.js";
import { mappedFields } from "./mapping.js";
import { findDeleted, upsert } from "./send.js";
import { ensureIndex, prepareIndex, probeWrite } from "./setup.js";

const TOO_LARGE = "413, the document is larger than http.max_content_length or a proxy's body limit";

/** One document per event, the newest, in Elasticsearch or OpenSearch. */
export function openElasticSink(location: ElasticLocation, connection: Connection): Required<Sink> {
  const cluster = new Cluster(location, connection, SinkError);
  const template = indexTemplate(location.index);
  const fields = mappedFields(template.template.mappings);

  return {
    name: location.name,
    check: (signal) => prepareIndex(cluster, template, signal),
    lookup: (ids, signal) => lookup(cluster, ids, signal),
    close: () => cluster.close(),

    async write({ entries }, signal) {
      if (entries.length === 0) return [];
      // Where the template is missing or outranked, a write would bring a deleted index back with a dynamic mapping.
      await ensureIndex(cluster, template, signal);
      const { rejected, superseded } = await upsert(cluster, entries, signal);
      // Some faults of the index, such as being a data stream, have the same status and type as a bad document.
      if (rejected.length > 0) await probeWrite(cluster, signal);
      return rejected
        .map(({ index, item }) => ({ index, reason: item.status === 413 ? TOO_LARGE : rejectionReason(item, fields) }))
        .concat(await findDeleted(cluster, superseded, signal))
        .sort((a, b) => a.index - b.index);
    },
  };
}

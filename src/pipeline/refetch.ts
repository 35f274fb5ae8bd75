import { type Entry, isIndex } from "../destinations/sink.js";
import { objectOf } from "../findings/values.js";
import { parseJson } from "../json.js";
import { batchesIn } from "../partition/archives.js";
import type { PartitionWriter } from "../partition/writer.js";
import { monthRange, UNDATED } from "../state/partition.js";
import type { ProjectRecord } from "../state/project.js";
import { type State, uniqueName } from "../state/value.js";
import type { Forced } from "./select.js";

/** Its name is stored before any work and on each row that it delivers, so that it resumes even after a kill. */
export async function beginRefetch(state: State, record: ProjectRecord, label: string): Promise<Forced> {
  const refetch = record.bookmark(label)?.refetch ?? uniqueName(state);
  if (!record.bookmark(label)) await record.setBookmark(label, { listed: [], refetch });
  return { refetch, applies: (row) => row.status === "delivered" && row.refetch !== refetch };
}

/** By event id: the `event.created` of its newest document, from the first archive or else the index. */
export async function createdTimes(
  { sinks, stored: { partition } }: PartitionWriter,
  signal: AbortSignal,
): Promise<Map<string, number>> {
  const times = new Map<string, number>();
  const note = ({ id, json }: Entry): void => {
    const created = Date.parse(String(objectOf(objectOf(parseJson(json)).event).created));
    if (!Number.isNaN(created)) times.set(id, created);
  };
  const archive = sinks.archives.find(({ failure }) => !failure)?.sink;
  const index = sinks.targets.map(({ sink }) => sink).find(isIndex);
  const filter = { projectId: partition.projectId, ...(partition.month !== UNDATED && monthRange(partition.month)) };
  if (archive) for await (const { entries } of batchesIn(archive, partition, signal)) entries.forEach(note);
  else if (index) for await (const entry of index.scan(filter, signal)) note(entry);
  return times;
}

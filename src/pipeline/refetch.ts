import { type Entry, isArchive, isIndex } from "../destinations/sink.js";
import { objectOf } from "../findings/values.js";
import { parseJson } from "../json.js";
import { batchesIn } from "../partition/archives.js";
import { using } from "../partition/sinks.js";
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
  const target = sinks.targets.find(({ sink, failure }) => !failure && (isArchive(sink) || isIndex(sink)));
  if (!target) return times;
  const { sink } = target;
  const filter = { projectId: partition.projectId, ...(partition.month !== UNDATED && monthRange(partition.month)) };
  await using(target, async () => {
    if (isArchive(sink)) for await (const { entries } of batchesIn(sink, partition, signal)) entries.forEach(note);
    else if (isIndex(sink)) for await (const entry of sink.scan(filter, signal)) note(entry);
  });
  return times;
}

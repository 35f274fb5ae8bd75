import type { Archive } from "../destinations/sink.js";
import { batchPrefix, type Partition, partitionOfBatch } from "../state/partition.js";

/** The partitions that have an object in the archive. */
export async function partitionsIn(archive: Archive, signal: AbortSignal): Promise<Partition[]> {
  const partitions = new Map<string, Partition>();
  for await (const key of archive.keys("", signal)) {
    const partition = partitionOfBatch(key);
    if (partition) partitions.set(batchPrefix(partition), partition);
  }
  return [...partitions.values()];
}

/** A partition's keys, oldest first. */
export async function keysIn(archive: Archive, partition: Partition, signal: AbortSignal): Promise<string[]> {
  const keys: string[] = [];
  for await (const key of archive.keys(batchPrefix(partition), signal)) keys.push(key);
  return keys.sort();
}

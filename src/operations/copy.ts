import { type Archive, type Batch, type Entry, isArchive, type Sink } from "../destinations/sink.js";
import { claimKey, deliver, type Refusals } from "../pipeline/deliver.js";

const identity = ({ id, timestamp, revision }: Entry): string => `${id}@${timestamp}#${revision}`;

/** Writes archived documents to other sinks, and gives how many were new to one. Safe to repeat into an archive. */
export async function copy(
  sinks: (Sink | Archive)[],
  batch: Batch,
  signal: AbortSignal,
): Promise<{ written: number; refusals: Refusals }> {
  let written = 0;
  for (const archive of sinks.filter(isArchive)) written = Math.max(written, await fill(archive, batch, signal));
  const others = sinks.filter((sink) => !isArchive(sink));
  const refusals = await deliver(others, batch, signal);
  return { written: (others.length > 0 ? batch.entries.length : written) - refusals.size, refusals };
}

/** An earlier copy under other filters may hold part of the batch. The rest goes under the next free suffix. */
async function fill(archive: Archive, batch: Batch, signal: AbortSignal): Promise<number> {
  let { entries } = batch;
  for (let suffix = 0; entries.length > 0; suffix++) {
    const part = { ...batch, key: suffix === 0 ? batch.key : `${batch.key}-${suffix}`, entries };
    // Read first: the object may be there with the other compression, and so under another name.
    const stored = (await archive.read(part.key, signal)) ?? (await claimKey(archive, part, signal));
    if (stored === part) return entries.length;
    const present = new Set(stored.entries.map(identity));
    entries = entries.filter((entry) => !present.has(identity(entry)));
  }
  return 0;
}

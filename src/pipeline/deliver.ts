import { toEntry } from "../destinations/entry.js";
import { type Archive, type Batch, type Entry, isArchive, type Sink } from "../destinations/sink.js";
import { SinkError } from "../errors.js";
import type { Normalizer } from "../findings/normalizer.js";
import { isObject, parseJson } from "../json.js";

/** The sinks that refused one document, and the first one's reason. */
interface Refusal {
  sinks: string[];
  reason: string;
}
/** By the document's position in its batch. */
export type Refusals = Map<number, Refusal>;

/** Archives first. A sink that cannot be read back doubles what it gets again, so those go last. */
function inWriteOrder(sinks: (Sink | Archive)[]): (Sink | Archive)[] {
  const rank = (sink: Sink | Archive): number => (isArchive(sink) ? 0 : sink.lookup ? 1 : 2);
  return sinks.toSorted((a, b) => rank(a) - rank(b));
}

/** Creates the batch's object. If the key is taken, what is there already is the batch. */
export async function claimKey(archive: Archive, batch: Batch, signal: AbortSignal): Promise<Batch> {
  if (await archive.create(batch, signal)) return batch;
  const existing = await archive.read(batch.key, signal);
  if (existing) return { ...batch, entries: existing.entries };
  throw new SinkError(`${archive.name} says that ${batch.key} exists, but does not return it. Check its read rights.`);
}

/** Writes to one sink after the other, and tells `onDone` of each that took everything. */
export async function deliver(
  sinks: (Sink | Archive)[],
  batch: Batch,
  signal: AbortSignal,
  onDone: (sink: string) => void = () => {},
): Promise<Refusals> {
  const refusals: Refusals = new Map();
  for (const sink of batch.entries.length > 0 ? inWriteOrder(sinks) : []) {
    if (isArchive(sink)) await sink.create(batch, signal);
    const rejections = isArchive(sink) ? [] : await sink.write(batch, signal);
    for (const { index, reason } of rejections) {
      const refusal = refusals.get(index) ?? { sinks: [], reason: `${sink.name} refused it: ${reason}` };
      refusals.set(index, { ...refusal, sinks: [...refusal.sinks, sink.name] });
    }
    if (rejections.length === 0) onDone(sink.name);
  }
  return refusals;
}

/** An archived document under today's settings, so that an old `--secrets keep` cannot leak and old news is no alert. */
export function refresh(entry: Entry, normalizer: Normalizer, now: number): Entry {
  const document = parseJson(entry.json);
  return isObject(document) ? toEntry(normalizer.renormalize(document, now)) : entry;
}

import type { Archive, Batch, Entry, IndexSink } from "../destinations/sink.js";
import { SinkError } from "../errors.js";
import { objectOf } from "../findings/values.js";
import { parseJson } from "../json.js";

/** Gives the entry itself to leave it alone, another to replace it, and undefined to remove it. */
export type Change = (entry: Entry) => Entry | undefined;

/** A SIEM reads a replaced object or document again, and must not raise its alert a second time. */
export function quiet(entry: Entry): Entry {
  const document = objectOf(parseJson(entry.json));
  const event = objectOf(document.event);
  return event.kind === "alert"
    ? { ...entry, json: JSON.stringify({ ...document, event: { ...event, kind: "event" } }) }
    : entry;
}

/** Replaces an object under its own key, even with nothing: a paused run could create a deleted key again. */
export async function rewriteObject(
  archive: Archive,
  batch: Batch,
  change: Change,
  signal: AbortSignal,
  { beforeWrite, keepAlerts }: { beforeWrite?: () => Promise<void>; keepAlerts?: boolean } = {},
): Promise<void> {
  const changed = batch.entries.map(change);
  if (changed.every((entry, index) => entry === batch.entries[index])) return;
  await beforeWrite?.();
  await archive.replace(
    { ...batch, entries: changed.flatMap((entry) => entry ?? []).map((entry) => (keepAlerts ? entry : quiet(entry))) },
    signal,
  );
}

export async function rewriteInIndex(
  index: IndexSink,
  entries: Entry[],
  change: Change,
  signal: AbortSignal,
): Promise<void> {
  const changed = entries.map(change);
  const removed = entries.filter((_, position) => !changed[position]).map(({ id }) => id);
  const replaced = changed.flatMap((entry, position) => (entry && entry !== entries[position] ? quiet(entry) : []));
  if (removed.length > 0) await index.remove(removed, signal);
  const [refusal] = replaced.length > 0 ? await index.write({ key: "", entries: replaced }, signal) : [];
  if (refusal) {
    throw new SinkError(
      `${index.name} refused to replace the event ${replaced[refusal.index]?.id}: ${refusal.reason}. Mend that, and run this again.`,
    );
  }
}

const CHUNK_DOCUMENTS = 500;
const CHUNK_CHARACTERS = 4 * 2 ** 20;

export async function* inChunks(entries: AsyncIterable<Entry>): AsyncGenerator<Entry[]> {
  let [chunk, characters]: [Entry[], number] = [[], 0];
  for await (const entry of entries) {
    characters += entry.json.length;
    if (chunk.push(entry) < CHUNK_DOCUMENTS && characters < CHUNK_CHARACTERS) continue;
    yield chunk;
    [chunk, characters] = [[], 0];
  }
  if (chunk.length > 0) yield chunk;
}

import { z } from "zod";
import type { Archive } from "../destinations/sink.js";
import { BreachpipeError, SinkError, StopError } from "../errors.js";
import { parseJson } from "../json.js";
import type { Root } from "../state/settings.js";
import { mergeSuppressions, suppressionsSchema } from "../state/suppressions.js";
import type { Suppressions } from "./screen.js";
import { type Target, unlessDown } from "./sinks.js";
import type { Tally } from "./tally.js";

// What must outlive a lost state is also kept in a note beside each archive.
const NAME = "erasures";
const schema = z.object({
  suppressions: suppressionsSchema,
  retentionMs: z.number().optional(),
  pinned: z.array(z.string()).optional(),
});

/** What a note keeps beside the erasures. */
export type Kept = Pick<Root, "retentionMs" | "pinned">;

/** Adds the erasures in an archive's note to the state's, and gives the note. */
export async function learnFromNote(
  archive: Archive,
  suppressions: Suppressions,
  signal: AbortSignal,
): Promise<z.infer<typeof schema>> {
  const text = await archive.readNote(NAME, signal);
  const note = text === undefined ? { suppressions: [] } : schema.safeParse(parseJson(text)).data;
  if (!note)
    throw new SinkError(
      `notes/${NAME}.json in ${archive.name} is damaged, so we cannot tell what was erased. Restore it.`,
    );
  if (note.suppressions.length > 0) await suppressions.update((list) => mergeSuppressions(list, note.suppressions));
  return note;
}

/** The same for each archive that is up. */
export async function learnFromNotes(
  archives: Iterable<Target<Archive>>,
  suppressions: Suppressions,
  signal: AbortSignal,
): Promise<Kept> {
  const kept: Kept = {};
  for (const archive of archives) {
    const note = await unlessDown(archive, () => learnFromNote(archive.sink, suppressions, signal));
    kept.retentionMs ??= note?.retentionMs;
    kept.pinned ??= note?.pinned;
  }
  return kept;
}

/** Brings an archive's note and the state's list level with each other. A note that would say nothing is not written. */
export async function updateNote(
  archive: Archive,
  suppressions: Suppressions,
  { retentionMs, pinned }: Kept,
  signal: AbortSignal,
): Promise<void> {
  // The last writer wins, so each looks afterwards whether another has added to the list meanwhile.
  for (;;) {
    const stored = await learnFromNote(archive, suppressions, signal);
    await suppressions.read();
    const text = JSON.stringify({ suppressions: suppressions.stored.value ?? [], retentionMs, pinned });
    if (text === JSON.stringify(stored)) return;
    await archive.writeNote(NAME, text, signal);
  }
}

/** For ordinary runs, which may lack the right to write a note. Reading it must still work. */
export async function tryToUpdateNote(
  { suppressions, tally }: { suppressions: Suppressions; tally: Tally },
  archive: Archive,
  kept: Kept,
  signal: AbortSignal,
): Promise<void> {
  await learnFromNote(archive, suppressions, signal);
  await updateNote(archive, suppressions, kept, signal).catch((error: unknown) => {
    if (!(error instanceof BreachpipeError) || error instanceof StopError) throw error;
    tally.warn(
      `The retention, the pin and the erasures are not noted in ${archive.name}, so a lost state would forget them. ${error.message}`,
    );
  });
}

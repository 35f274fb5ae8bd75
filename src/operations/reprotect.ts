import { toEntry } from "../destinations/entry.js";
import type { Entry } from "../destinations/sink.js";
import { objectOf } from "../findings/values.js";
import { parseJson } from "../json.js";
import type { Range, SinkJob } from "../partition/job.js";
import { rewritePartition } from "../partition/removal.js";
import { quiet, rewriteInIndex } from "../partition/rewrite.js";
import { contains, overlaps } from "../state/intervals.js";
import { monthRange, UNDATED } from "../state/partition.js";
import { stampKey } from "../state/row.js";
import { TakeBack, type TakeBackResult } from "./take-back.js";

export interface ReprotectResult extends TakeBackResult {
  /** Documents: those of the archives, or those of the index if they are more. */
  replaced: number;
  /** Findings whose newest document has lost something that the settings keep. `backfill --refetch` brings it back. */
  needs_refetch: number;
}

/** Applies today's secrets settings, dropped fields and scrubber to what the sinks hold. It calls no API. */
export async function reprotect(job: SinkJob, { from = 0, to = Infinity }: Range = {}): Promise<ReprotectResult> {
  const takeBack = await TakeBack.open(job);
  const { writing, root, signal } = takeBack;
  const { normalizer } = job;
  if (!job.dryRun && root.settings.secrets !== normalizer.settings) {
    const message = `The job last ran with other secrets settings (${root.settings.secrets}). Change them there too, or new findings keep the old ones.`;
    writing.state.log.warn({}, message);
  }
  const protect = (entry: Entry): { entry: Entry; needsRefetch: boolean } => {
    const document = objectOf(parseJson(entry.json));
    // Mapping again can derive an erased address anew, and an erasure may have begun meanwhile.
    const { entry: again = entry } = writing.suppressions.screen.document(
      toEntry(normalizer.renormalize(document, writing.now())),
    );
    return {
      entry: quiet(again).json === quiet(entry).json ? entry : again,
      needsRefetch: !normalizer.reachesSettings(document),
    };
  };

  const archives = { replaced: 0, needs_refetch: 0 };
  await takeBack.eachPartition(
    ({ month }) => month === UNDATED || overlaps(monthRange(month), { from, to }),
    async (removal) => {
      const { month } = removal.writer.stored.partition;
      await writing.suppressions.read();
      const replaced = new Set<string>();
      const newest = new Map<string, { revision: number; needsRefetch: boolean }>();
      await rewritePartition(removal, (stored) => {
        if (!contains({ from, to }, stored.timestamp)) return stored;
        const { entry, needsRefetch } = protect(stored);
        const { revision } = entry;
        const key = stampKey(entry, month);
        if (entry !== stored) replaced.add(`${key}#${revision}`);
        if (revision > (newest.get(key)?.revision ?? 0)) newest.set(key, { revision, needsRefetch });
        return entry;
      });
      archives.replaced += replaced.size;
      archives.needs_refetch += [...newest.values()].filter(({ needsRefetch }) => needsRefetch).length;
    },
  );

  const indexes = { replaced: 0, needs_refetch: 0 };
  for await (const [index, entries] of takeBack.indexed({ from, to })) {
    await writing.suppressions.read();
    const change = (stored: Entry): Entry => {
      const { entry, needsRefetch } = protect(stored);
      if (needsRefetch) indexes.needs_refetch++;
      if (entry !== stored) indexes.replaced++;
      return entry;
    };
    if (job.dryRun) entries.forEach(change);
    else await rewriteInIndex(index, entries, change, signal);
  }
  const latest = to === Infinity ? "now" : Math.floor(to / 1000);
  const terms = `earliest=${Math.floor(from / 1000)} latest=${latest} nordstellar.secrets!="${normalizer.options.secrets}"`;
  return {
    ...(await takeBack.finish(
      terms,
      "It finds what has another secrets mode. Then replay the same range into Splunk.",
    )),
    replaced: Math.max(archives.replaced, indexes.replaced),
    needs_refetch: Math.max(archives.needs_refetch, indexes.needs_refetch),
  };
}

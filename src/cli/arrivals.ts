import type { Archive } from "../destinations/sink.js";
import { RISK_LEVELS } from "../findings/summary.js";
import { isObject, type JsonObject, parseJson } from "../json.js";

/** What a run of the demo wrote. */
export interface Arrivals {
  /** For each type, the documents at each of RISK_LEVELS. */
  byType: Map<string, number[]>;
  sample?: JsonObject;
}

export async function keysOf(archive: Archive, signal: AbortSignal): Promise<Set<string>> {
  const keys = new Set<string>();
  for await (const key of archive.keys("", signal)) keys.add(key);
  return keys;
}

/** Reads back the batches that are not among `earlier`. */
export async function readArrivals(archive: Archive, earlier: Set<string>, signal: AbortSignal): Promise<Arrivals> {
  const arrivals: Arrivals = { byType: new Map() };
  let shortest = Number.POSITIVE_INFINITY;
  for await (const key of archive.keys("", signal)) {
    if (earlier.has(key)) continue;
    for (const { json } of (await archive.read(key, signal))?.entries ?? []) {
      const document = parseJson(json);
      if (!isObject(document) || !isObject(document.nordstellar)) continue;
      const { type, risk_level } = document.nordstellar;
      const counts = arrivals.byType.get(String(type)) ?? [];
      arrivals.byType.set(
        String(type),
        RISK_LEVELS.map((level, index) => (counts[index] ?? 0) + Number(level === risk_level)),
      );
      // The shortest is the likeliest to fit a screen.
      if (json.length < shortest) [shortest, arrivals.sample] = [json.length, document];
    }
  }
  return arrivals;
}

import { groupsOf, joinBytes, type Placed } from "../entry.js";
import type { Entry } from "../sink.js";

// Splunk Cloud is reported to refuse bodies over about 5 MB, counted before compression.
const MAX_REQUEST_BYTES = 1_000_000;

/** A change is dated when it was seen, so that it shows up today. HEC takes no time before 1970. */
function eventTime({ revision, timestamp, observedAt }: Entry): string {
  return ((revision === 1 && timestamp >= 0 ? timestamp : observedAt) / 1000).toFixed(3);
}

/** An envelope without an event, which HEC examines and never indexes. */
export function probeBody(index: string | undefined): string {
  return JSON.stringify({ source: "breachpipe", sourcetype: "nordstellar:finding", index });
}

export function requestsOf(entries: Entry[], index: string | undefined): Iterable<Placed[]> {
  return groupsOf(entries, MAX_REQUEST_BYTES, `${probeBody(index)}"time":1234567890.123,,"event":\n`.length);
}

export function encodeEvents(group: Placed[], index: string | undefined): Buffer {
  const fixed = probeBody(index).slice(1, -1);
  return joinBytes(group.flatMap(({ entry }) => [`{"time":${eventTime(entry)},${fixed},"event":`, entry.json, "}\n"]));
}

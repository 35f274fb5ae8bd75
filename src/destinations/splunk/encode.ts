import type { Entry } from "../sink.js";

// Splunk Cloud is reported to refuse bodies over about 5 MB, counted before compression.
const MAX_REQUEST_BYTES = 1_000_000;

export interface Envelope {
  /** The position in the batch. */
  index: number;
  line: string;
}

/** A change is dated when it was seen, so that it shows up today. HEC takes no time before 1970. */
function eventTime({ revision, timestamp, observedAt }: Entry): string {
  return ((revision === 1 && timestamp >= 0 ? timestamp : observedAt) / 1000).toFixed(3);
}

function metadata(index: string | undefined): string {
  return JSON.stringify({ source: "breachpipe", sourcetype: "nordstellar:finding", index }).slice(1, -1);
}

/** An envelope without an event, which HEC examines and never indexes. */
export function probeBody(index: string | undefined): string {
  return `{${metadata(index)}}`;
}

/** The entries in order, in groups that fit one request. An event that is larger goes alone. */
export function* encodeRequests(entries: Entry[], splunkIndex: string | undefined): Iterable<Envelope[]> {
  const fixed = metadata(splunkIndex);
  let group: Envelope[] = [];
  let bytes = 0;
  for (const [index, entry] of entries.entries()) {
    const line = `{"time":${eventTime(entry)},${fixed},"event":${entry.json}}\n`;
    const size = Buffer.byteLength(line);
    if (group.length > 0 && bytes + size > MAX_REQUEST_BYTES) {
      yield group;
      group = [];
      bytes = 0;
    }
    group.push({ index, line });
    bytes += size;
  }
  if (group.length > 0) yield group;
}

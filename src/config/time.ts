import { UsageError } from "../errors.js";
import { DAY_MS, MINUTE_MS, MONTH_MS, parseIso, SECOND_MS } from "../time.js";

const UNITS: [spelling: RegExp, ms: number][] = [
  [/^(ms|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, SECOND_MS],
  [/^(m|mins?|minutes?)$/, MINUTE_MS],
  [/^(h|hrs?|hours?)$/, 60 * MINUTE_MS],
  [/^(d|days?)$/, DAY_MS],
  [/^(w|weeks?)$/, 7 * DAY_MS],
  // The longest month, so that a window of one month holds any calendar month.
  [/^(mo|months?)$/, MONTH_MS],
  [/^(y|yrs?|years?)$/, 365 * DAY_MS],
];
const MAX_DURATION_MS = 100 * 365 * DAY_MS;
const MAX_LENGTH = 64;

/** Milliseconds, from `30s`, `1.5h`, `1h30m` or `3 days`. */
export function parseDuration(text: string): number {
  const ms = text === "0" ? 0 : readDuration(text);
  if (ms === undefined) throw new UsageError("Give a duration with its unit, such as 30s, 10m, 12h or 90d.");
  return ms;
}

function readDuration(text: string): number | undefined {
  if (text.length > MAX_LENGTH || !/^(\d+(\.\d+)?\s*[a-z]+\s*)+$/i.test(text)) return undefined;
  let total = 0;
  for (const [, amount, unit = ""] of text.matchAll(/([\d.]+)\s*([a-z]+)/gi)) {
    if (unit === "M") throw new UsageError("M is ambiguous. Write m for minutes or mo for months.");
    const ms = UNITS.find(([spelling]) => spelling.test(unit.toLowerCase()))?.[1];
    if (ms === undefined) return undefined;
    total += Number(amount) * ms;
  }
  if (total > MAX_DURATION_MS) throw new UsageError("Give a duration of at most 100 years.");
  return Math.round(total);
}

/** A time as it was typed, which may depend on the present. */
export interface Moment {
  text: string;
  /** Epoch milliseconds. */
  at(now: number): number;
}

/** Respells what people type, such as `2025/3/4 9:30 GMT` or `20250304T093000`, as ISO 8601 with its separators. */
function respell(text: string): string {
  return text
    .replace(/^(\d{4})(\d\d)(\d\d)(?!\d)/, "$1-$2-$3")
    .replace(/T(\d\d)(\d\d)(\d\d)/i, "T$1:$2:$3")
    .replace(/^(\d{4})([/.])(\d\d?)\2/, "$1-$3-")
    .replace(/(?<=^[\d-]+(?:-|T| +))\d(?!\d)/gi, "0$&")
    .replace(/ +/g, " ")
    .replace(/GMT$/i, "Z");
}

export function parseTime(text: string): Moment {
  const ago = /^now$/i.test(text) ? 0 : readDuration(text.replace(/^now-| ago$/gi, ""));
  if (ago !== undefined) return { text, at: (now) => Math.max(0, now - ago) };
  const written = text.length > MAX_LENGTH ? "" : respell(text);
  if (/^\d\d?[-/.]\d\d?[-/.]\d{2,4}\b/.test(text)) {
    throw new UsageError("The order of day and month is ambiguous. Write the year first, as YYYY-MM-DD.");
  }
  if (!/^\d{4}-\d\d-\d\d/.test(written)) {
    throw new UsageError("Give a date (2025-03-04), a date-time (2025-03-04T10:30:00Z), now, or a duration ago (90d).");
  }
  if (written < "1970") throw new UsageError("Give a date from 1970 on.");
  const time = parseIso(written);
  if (time === null) throw new UsageError("There is no such date or time. Write it as in 2025-03-04T10:30:00+02:00.");
  return { text, at: () => Math.max(0, time) };
}

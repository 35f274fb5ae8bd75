export const SECOND_MS = 1000;
export const MINUTE_MS = 60_000;
export const DAY_MS = 86_400_000;
/** The longest month. */
export const MONTH_MS = 31 * DAY_MS;

export const floorSecond = (time: number): number => Math.floor(time / SECOND_MS) * SECOND_MS;
export const ceilSecond = (time: number): number => Math.ceil(time / SECOND_MS) * SECOND_MS;

export const iso = (time: number): string => new Date(time).toISOString();
export const isoIfKnown = (time: number | undefined): string | undefined => (time === undefined ? time : iso(time));

const DATE = String.raw`(\d{4})-(\d\d)-(\d\d)`;
const CLOCK = String.raw`(\d\d):(\d\d)(?::(\d\d)(?:[.,](\d{1,18}))?)?`;
const ZONE = String.raw`Z|UTC|([+-])(\d\d)(?::?([0-5]\d))?`;
const DATE_TIME = new RegExp(`^${DATE}(?:[T ]${CLOCK} ?(?:${ZONE})?)?$`, "i");
const YEAR_10000 = Date.UTC(10_000, 0);

/** Epoch milliseconds of an ISO 8601 date or date-time from 1969 on, which is UTC unless it has an offset. */
export function parseIso(text: string): number | null {
  // Date.parse would read a time without an offset as local, and accept "1" or 30 February.
  const match = DATE_TIME.exec(text);
  if (!match) return null;
  const part = (index: number): number => Number(match[index] ?? 0);
  const [year, month, day] = [part(1), part(2) - 1, part(3)];
  const midnight = Date.UTC(year, month, day);
  if (year < 1969 || month < 0 || month > 11 || day < 1 || midnight >= Date.UTC(year, month + 1)) return null;
  if (part(4) > 23 || part(5) > 59 || part(6) > 59 || part(9) > 23) return null;
  const offsetMinutes = (match[8] === "-" ? -1 : 1) * (part(9) * 60 + part(10));
  const milliseconds = Number((match[7] ?? "").slice(0, 3).padEnd(3, "0"));
  return midnight + ((part(4) * 60 + part(5) - offsetMinutes) * 60 + part(6)) * 1000 + milliseconds;
}

/** A date that the service sent, or null. Stored fingerprints hold the result, so it must never change. */
export function parseDate(value: unknown): number | null {
  const time = typeof value === "string" ? parseIso(value.trim()) : null;
  // Later years print with a sign and six digits. Earlier ones are placeholders, and Splunk has no time for them.
  return time !== null && time >= 0 && time < YEAR_10000 ? time : null;
}

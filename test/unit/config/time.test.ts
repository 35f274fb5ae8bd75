import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseDuration, parseTime } from "../../../src/config/time.js";
import { UsageError } from "../../../src/errors.js";

const seeded = { seed: 7, numRuns: 300 };
const NOW = Date.UTC(2026, 5, 15, 12);
const at = (text: string) => parseTime(text).at(NOW);
const pad = (number: number) => String(number).padStart(2, "0");
const instant = fc.integer({ min: Date.UTC(1971, 0), max: Date.UTC(2200, 0) });

describe("durations", () => {
  test.each([
    ["0", 0],
    ["250ms", 250],
    ["1.5h", 5_400_000],
    ["3 Days", 259_200_000],
    ["1h 30min", 5_400_000],
    ["2w", 14 * 86_400_000],
    ["1mo", 31 * 86_400_000],
  ])("%s is %d ms", (text, ms) => expect(parseDuration(text)).toBe(ms));

  test.each(["", "30", "-5s", "1,5h", "3M", "5 parsecs", "d", "1h30", "101y", "1e9d"])("refuses %j", (text) => {
    expect(() => parseDuration(text)).toThrow(UsageError);
  });

  test("a duration is the sum of its parts", () => {
    const part = fc.nat(9999);
    const property = fc.property(part, part, part, part, part, (d, h, m, s, ms) => {
      expect(parseDuration(`${d}d${h}h${m}m${s}s${ms}ms`)).toBe((((d * 24 + h) * 60 + m) * 60 + s) * 1000 + ms);
    });
    fc.assert(property, seeded);
  });
});

describe("times", () => {
  test.each([
    ["2025-03-04", "2025-03-04T00:00:00Z"],
    ["2025/3/4", "2025-03-04T00:00:00Z"],
    ["2025.3.4  9:30  GMT", "2025-03-04T09:30:00Z"],
    ["1970-01-01T00:00+02:00", "1970-01-01T00:00:00Z"],
    ["86400000ms", "2026-06-14T12:00:00Z"],
    ["20250304", "2025-03-04T00:00:00Z"],
    ["20250304T103000Z", "2025-03-04T10:30:00Z"],
    ["2025-03-04 10:30", "2025-03-04T10:30:00Z"],
    ["2025-03-04 10:30:00 UTC", "2025-03-04T10:30:00Z"],
    ["2025-03-04t10:30:01.123456z", "2025-03-04T10:30:01.123Z"],
    ["2025-03-04 10:30:00 -0530", "2025-03-04T16:00:00Z"],
    ["2024-02-29", "2024-02-29T00:00:00Z"],
    ["now", "2026-06-15T12:00:00Z"],
    ["2 days ago", "2026-06-13T12:00:00Z"],
    ["now-1h", "2026-06-15T11:00:00Z"],
    ["99y", "1970-01-01T00:00:00Z"],
  ])("%s is %s", (text, iso) => expect(at(text)).toBe(Date.parse(iso)));

  test.each([
    ["03/04/2025", /ambiguous/],
    ["3.4.25", /ambiguous/],
    ["2025-02-29", /no such date/],
    ["2025-13-01", /no such date/],
    ["2025-01-01T25:00", /no such date/],
    ["2025-01-01T10:00+24:00", /no such date/],
    ["0025-01-01", /1970/],
    ["2025", /Give a date/],
    ["1735689600", /Give a date/],
  ])("refuses %s", (text, message) => expect(() => at(text)).toThrow(message));

  test("an instant reads back the same at any offset, with T or a space", () => {
    const property = fc.property(
      instant,
      fc.integer({ min: -840, max: 840 }),
      fc.constantFrom("T", " "),
      (time, minutes, gap) => {
        const local = new Date(time + minutes * 60_000).toISOString().slice(0, -1).replace("T", gap);
        const size = Math.abs(minutes);
        expect(at(`${local}${minutes < 0 ? "-" : "+"}${pad(Math.floor(size / 60))}:${pad(size % 60)}`)).toBe(time);
      },
    );
    fc.assert(property, seeded);
  });

  test("a date is accepted exactly when the calendar has it", () => {
    const property = fc.property(fc.integer({ min: 1970, max: 2400 }), fc.nat(13), fc.nat(32), (year, month, day) => {
      const text = `${year}-${pad(month)}-${pad(day)}`;
      const exists = month >= 1 && month <= 12 && day >= 1 && day <= new Date(Date.UTC(year, month, 0)).getUTCDate();
      if (exists) expect(at(text)).toBe(Date.UTC(year, month - 1, day));
      else expect(() => at(text)).toThrow(/no such date/);
    });
    fc.assert(property, seeded);
  });

  test("any text gives a whole time or a usage error", () => {
    const pieces = fc.constantFrom("2025", "-", "01", "9", "T", ":", " ", "d", "ms", ".", "+", "Z", "now", "/");
    const property = fc.property(fc.string({ unit: pieces }), (text) => {
      let time: number;
      try {
        time = at(text);
      } catch (error) {
        return error instanceof UsageError;
      }
      return Number.isSafeInteger(time) && time >= 0;
    });
    fc.assert(property, { ...seeded, numRuns: 3000 });
  });
});

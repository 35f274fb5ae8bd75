import { type Option, sandbox } from "../config/option.js";
import * as is from "../config/values.js";
import { DIALECT_NAMES, RESET_FORMATS } from "./switches.js";

// biome-ignore format: one row for each option
export const SANDBOX_OPTIONS = {
  port: { ...sandbox, value: is.integer(0, 65_535), default: "0", help: "The port on 127.0.0.1; 0 takes any free one" },
  writeCa: { ...sandbox, value: is.path, otherwise: "a temporary file", help: "Where to write the certificate that clients must trust" },
  seed: { ...sandbox, value: is.integer(0, 2 ** 32 - 1), default: "1", help: "The same seed gives the same events and credentials" },
  projectCount: { ...sandbox, value: is.integer(1, 10_000), default: "3", help: "Projects to serve" },
  eventInterval: { ...sandbox, value: is.duration("1ms"), default: "30m", help: "A new event arrives this often" },
  eventCount: { ...sandbox, value: is.integer(0, 1e9), help: "Serve this many events in all, and no new ones" },
  historyFrom: { ...sandbox, value: is.time, otherwise: "2025-01-01, or with --event-count 20 days before the end", help: "Where the events begin" },
  historyTo: { ...sandbox, value: is.time, otherwise: "now", help: "Where the events of --event-count end" },
  dialect: { ...sandbox, value: is.choice(DIALECT_NAMES, "NAME"), default: "openapi", help: `How the service behaves: ${DIALECT_NAMES.join(", ")}` },
  latency: { ...sandbox, value: is.duration("0", "1h"), default: "0", help: "Wait this long before each reply" },
  throttle: { ...sandbox, value: is.rate, help: "Answer 429 above this rate, such as 200/s" },
  monthlyQuota: { ...sandbox, value: is.integer(0), help: "Answer 403 after this many requests" },
  limitHeaders: { ...sandbox, value: is.choice(RESET_FORMATS), default: "date", help: "How the two limits say when they reset; none sends no headers at all" },
  faultPercent: { ...sandbox, value: is.integer(0, 100), default: "0", help: "Requests in a hundred that get a 5xx, a reset connection or half a reply" },
} as const satisfies Record<string, Option>;

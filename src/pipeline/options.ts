import { filter, type Option, only, selection, tuning } from "../config/option.js";
import * as is from "../config/values.js";
import { RISK_LEVELS } from "../findings/summary.js";

// biome-ignore format: one row for each option
export const JOB_OPTIONS = {
  since: { ...selection, value: is.time, default: "30d", help: "Where sync starts for a project without a checkpoint" },
  lookback: { ...selection, value: is.duration(), default: "3d", help: "How far back sync looks again for late arrivals" },
  project: { ...filter, value: is.text("PROJECT"), repeatable: true, otherwise: "all", help: "Only this project, by id or unambiguous name" },
  excludeProject: { ...selection, value: is.text("PROJECT"), repeatable: true, help: "Leave out this project" },
  type: { ...filter, value: is.findingType, repeatable: "commas", otherwise: "all", help: "Only this event type, by name or slug" },
  excludeType: { ...filter, value: is.findingType, repeatable: "commas", help: "Leave out this event type" },
  minRisk: { ...filter, value: is.choice(RISK_LEVELS, "LEVEL"), otherwise: "all", help: "Only this risk level and above: informational, low, medium, high or critical" },
  retention: { ...selection, value: is.orNone(is.duration("1s")), otherwise: "as in the state, at first none", help: "Never list, deliver or repair anything older. The state keeps it, and none removes it" },
  maxRuntime: { ...tuning, value: is.orNone(is.duration("1ms")), default: "none", help: "Stop cleanly after this long" },
  maxFailed: { ...tuning, value: is.integer(0), default: "100", help: "More newly skipped items than this fail the run; 0 is strict" },
  maxWindow: { ...tuning, value: is.duration("1s"), default: "1mo", help: "The longest range to ask for in one listing" },
  batchSize: { ...tuning, value: is.integer(1), default: "5000", help: "Documents in a batch, which also closes at 2 MiB or after 10 s" },
  leaseTtl: { ...tuning, value: is.duration("1ms", "1d"), default: "60s", help: "How long a dead run's work stays locked" },
  shard: { ...only("backfill", "reconcile"), value: is.shard, help: "Do share I (from 0) of N, at 1/N of the rate limit" },
  undated: { ...only("reconcile"), value: is.toggle, help: "Also list each project unfiltered, to find events without a date" },
} as const satisfies Record<string, Option>;

import { type Option, only, selection, tuning } from "../config/option.js";
import * as is from "../config/values.js";
import { FEED_OPTIONS } from "../partition/options.js";

// biome-ignore format: one row for each option
export const JOB_OPTIONS = {
  shard: { ...only("backfill", "reconcile"), value: is.shard, help: "Do share I (from 0) of N, at 1/N of the rate limit" },
  refetch: { ...only("backfill"), value: is.toggle, help: "Fetch every detail in the range again, and deliver it as a new revision that raises no alert" },
  undated: { ...only("reconcile"), value: is.toggle, help: "Also list each project unfiltered, to find events without a date" },
  since: { ...selection, value: is.time, default: "30d", help: "Where sync starts for a project without a checkpoint" },
  lookback: { ...selection, value: is.duration(), default: "3d", help: "How far back sync looks again for late arrivals" },
  ...FEED_OPTIONS,
  syncEvery: { ...tuning, value: is.duration("1m"), help: "How often sync is scheduled. check sets its cost against the quota, and other commands leave it enough" },
  maxRuntime: { ...tuning, value: is.orNone(is.duration("1ms")), default: "none", help: "Stop cleanly after this long" },
  maxFailed: { ...tuning, value: is.integer(0), default: "100", help: "More newly skipped items than this fail the run; 0 is strict" },
  maxWindow: { ...tuning, value: is.orNone(is.duration("1s")), default: "none", help: "The longest range to ask for in one listing" },
  batchSize: { ...tuning, value: is.integer(1), default: "5000", help: "Documents in a batch, which also closes at 2 MiB or after 10 s" },
} as const satisfies Record<string, Option>;

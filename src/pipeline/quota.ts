import type { Quota } from "../api/source.js";
import { parseDuration } from "../config/time.js";
import { MONTH_MS } from "../time.js";

const PROJECTS_IN_A_PAGE = 100;
/** For the details of new findings, which no schedule can foresee. */
const MARGIN = 1.1;
/** The intervals that cron can keep. */
const INTERVALS = ["1m", "2m", "5m", "10m", "15m", "20m", "30m", "1h", "2h", "3h", "4h", "6h", "8h", "12h", "1d"];

/** What the syncs of one stretch of time cost: each lists the projects, and then each project's lookback. */
export function syncCost(projects: number, everyMs: number, spanMs = MONTH_MS): number {
  const perRun = Math.ceil(projects / PROJECTS_IN_A_PAGE) + projects;
  return Math.ceil(Math.ceil(spanMs / everyMs) * perRun * MARGIN);
}

export function syncCostUntilReset(projects: number, everyMs: number, quota: Quota, now: number): number {
  return syncCost(projects, everyMs, Math.max(0, (quota.resetAt ?? now + MONTH_MS) - now));
}

/** The shortest interval whose month of syncs fits into the quota. */
export function intervalThatFits(projects: number, limit: number): string | undefined {
  return INTERVALS.find((interval) => syncCost(projects, parseDuration(interval)) <= limit);
}

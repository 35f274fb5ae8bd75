import { metrics, type Option } from "../config/option.js";
import * as is from "../config/values.js";

// biome-ignore format: one row for each option
export const METRICS_OPTIONS = {
  metricsFile: { ...metrics, value: is.path, help: "After sync, backfill or reconcile, put Prometheus metrics in this file" },
  pushgateway: { ...metrics, value: is.pushgateway, help: "After sync, backfill or reconcile, push metrics to this Pushgateway" },
  metricsFeed: { ...metrics, value: is.plainName, default: "default", help: "The feed label of the metrics. Give each feed its own" },
} as const satisfies Record<string, Option>;

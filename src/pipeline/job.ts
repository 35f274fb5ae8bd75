import type { Source } from "../api/source.js";
import type { Archive, Compression, Sink } from "../destinations/sink.js";
import type { StateStore } from "../destinations/store.js";
import type { EventType } from "../findings/event-types.js";
import type { Normalizer } from "../findings/normalizer.js";
import type { RiskLevel } from "../findings/summary.js";
import type { Progress } from "../result.js";
import type { Runtime } from "../runtime.js";
import { DAY_MS } from "../time.js";

export interface Tuning {
  lookbackMs: number;
  pageSize: number;
  maxWindowMs: number;
  batchSize: number;
  maxFailed: number;
  leaseTtlMs: number;
}

export const DEFAULT_TUNING: Tuning = {
  lookbackMs: 3 * DAY_MS,
  pageSize: 100,
  maxWindowMs: 31 * DAY_MS,
  batchSize: 5000,
  maxFailed: 100,
  leaseTtlMs: 60_000,
};

export interface Filters {
  types?: EventType[];
  excludeTypes?: EventType[];
  minRisk?: RiskLevel;
}

/** What every command that reads the state needs. The caller opens and closes the store. */
export interface StateJob extends Partial<Tuning> {
  state: StateStore;
  /** Ids or unambiguous names. None means all. */
  projects?: string[];
  excludeProjects?: string[];
  /** Kept in the state. Absent leaves it as it is, and Infinity removes it. */
  retentionMs?: number;
  runtime?: Runtime;
  /** Stops cleanly and keeps what was fetched. Abort it with a StopError to name the reason. */
  signal?: AbortSignal;
  /** Gives up on sink writes in progress too. The next run finishes them. */
  killSignal?: AbortSignal;
}

/** What every command that touches the sinks needs. The caller opens and closes them. */
export interface SinkJob extends StateJob {
  sinks: (Sink | Archive)[];
  /** The name of the sink that the state lies beside, so that the two can be moved together. */
  stateBeside?: string;
  normalizer: Normalizer;
  filters?: Filters;
  compression?: Compression;
  acceptChanges?: boolean;
  dryRun?: boolean;
  /** Called often, so it must be cheap. */
  onProgress?: (progress: Progress) => void;
}

export interface Job extends SinkJob {
  source: Source;
}

/** Epoch milliseconds: `from` is inclusive and `to` exclusive. */
export interface Range {
  from?: number;
  to?: number;
}

export interface Shard {
  /** From 0. */
  index: number;
  count: number;
}

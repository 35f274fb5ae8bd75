import { readOption } from "../config/settings.js";
import type { Archive, Compression, Sink } from "../destinations/sink.js";
import type { StateStore } from "../destinations/store.js";
import { type EventType, eventType } from "../findings/event-types.js";
import type { Normalizer } from "../findings/normalizer.js";
import { RISK_LEVELS, type RiskLevel } from "../findings/summary.js";
import type { Progress } from "../result.js";
import { type Runtime, systemRuntime } from "../runtime.js";
import { type State, uniqueName, withoutWrites } from "../state/value.js";
import { FEED_OPTIONS } from "./options.js";

export interface Project {
  id: string;
  name: string;
}

/** Epoch milliseconds: `from` is inclusive and `to` exclusive. */
export interface Range {
  from?: number;
  to?: number;
}

export interface Filters {
  types?: EventType[];
  excludeTypes?: EventType[];
  minRisk?: RiskLevel;
}

/** A location with `{project}` in it: one sink for each route. */
export interface RoutedSink {
  readonly name: string;
  /** The same route gives the same sink. */
  open(route: string): Promise<Sink | Archive>;
  close(): Promise<void>;
}

/** What every command that reads the state needs. The caller opens and closes the store. */
export interface StateJob {
  state: StateStore;
  /** The name of the sink that the state lies beside. */
  stateBeside?: string;
  /** Ids or unambiguous names. None means all. */
  projects?: string[];
  excludeProjects?: string[];
  /** Kept in the state. Absent leaves it as it is, and Infinity removes it. */
  retentionMs?: number;
  leaseTtlMs?: number;
  dryRun?: boolean;
  runtime?: Runtime;
  /** Stops cleanly and keeps what was fetched. Abort it with a StopError to name the reason. */
  signal?: AbortSignal;
  /** Gives up on sink writes in progress too. The next run finishes them. */
  killSignal?: AbortSignal;
}

/** What every command that touches the sinks needs. The caller opens and closes them. */
export interface SinkJob extends StateJob {
  sinks: (Sink | Archive | RoutedSink)[];
  /** By project id. */
  routes?: Record<string, string>;
  pinProjects?: boolean;
  normalizer: Normalizer;
  filters?: Filters;
  compression?: Compression;
  acceptChanges?: boolean;
  /** Called often, so it must be cheap. */
  onProgress?: (progress: Progress) => void;
}

export function stateOf(job: StateJob): State {
  const runtime = job.runtime ?? systemRuntime;
  return { ...runtime, store: job.dryRun ? withoutWrites(job.state) : job.state, writer: uniqueName(runtime) };
}

const BESIDE = "the one beside the state";

/** How the state names a sink. The one that it lies beside has no address, so that the two can be moved together. */
export const sinkId = (job: StateJob, { name }: { name: string }): string => (name === job.stateBeside ? BESIDE : name);
export const sinkName = (job: StateJob, id: string): string => (id === BESIDE && job.stateBeside) || id;

export const leaseTtlOf = (job: StateJob): number => job.leaseTtlMs ?? readOption(FEED_OPTIONS, "leaseTtl", []);

export function passesType(type: string, { types = [], excludeTypes = [] }: Filters): boolean {
  const known = eventType(type);
  if (!known) return types.length === 0;
  return (types.length === 0 || types.includes(known)) && !excludeTypes.includes(known);
}

/** A risk that we cannot rank passes: it may be the worst. */
export function passesRisk(riskLevel: string | undefined, { minRisk }: Filters): boolean {
  if (!minRisk) return true;
  const rank = RISK_LEVELS.indexOf(riskLevel?.toUpperCase() as RiskLevel);
  return rank < 0 || rank >= RISK_LEVELS.indexOf(minRisk);
}

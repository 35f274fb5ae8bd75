import { Counter, Gauge, Registry } from "prom-client";
import type { ProjectHealth, Status } from "../operations/status.js";
import type { RunResult } from "../result.js";
import { SECOND_MS } from "../time.js";

/** The labels that tell one job's series from another's. */
export type Group = { feed: string; command: string; shard?: string };

/** All that is known when a run has ended. */
export interface Snapshot {
  group: Group;
  result: RunResult;
  /** In epoch milliseconds. */
  endedAt: number;
  /** Absent when the state could not be read. */
  health?: Status<ProjectHealth>;
}

/** Otherwise a metric that has no value now keeps its earlier one: above all, the last success. */
export function replacesAll({ result, health }: Snapshot): boolean {
  return result.status === "complete" && health !== undefined;
}

type Labels = Record<string, string>;
/** A value that is not known gives no series. */
type Sample = [value: number | undefined, labels?: Labels];
type Family = [name: string, help: string, ...samples: Sample[]];

const MAX_LABEL_LENGTH = 200;

const epochSeconds = (time: string | undefined): number | undefined =>
  time === undefined ? time : Date.parse(time) / SECOND_MS;

/** The state's time where it has one, so that a later run that fails reports the very same. */
function lastSuccess({ group, result, endedAt, health }: Snapshot): number | undefined {
  // The state has one record for each command, so it cannot tell when a shard last succeeded.
  const record = group.shard ? undefined : health?.last_runs.find(({ command }) => command === group.command);
  const recorded = epochSeconds(record?.succeeded_at);
  const isCurrent = recorded !== undefined && recorded * SECOND_MS >= endedAt - result.duration_ms;
  return result.status !== "complete" || isCurrent ? recorded : endedAt / SECOND_MS;
}

function families(snapshot: Snapshot): Family[] {
  const { result, endedAt, health } = snapshot;
  const quota = result.quota ?? health?.quota;
  const perProject = (value: (project: ProjectHealth) => number | undefined, more?: Labels): Sample[] =>
    (health?.projects ?? []).map((project) => [value(project), { ...labelsOf(project), ...more }]);
  const queued = [
    ...perProject(({ failed }) => failed, { status: "failed" }),
    ...perProject(({ parked }) => parked, { status: "parked" }),
  ];
  // biome-ignore format: one row for each metric
  return [
    ["documents_delivered_total", "Documents that the last run wrote.", [result.delivered]],
    ["documents_updated_total", "Documents with a revision above 1 that the last run wrote.", [result.updated]],
    ["items_failed_total", "Items that the last run skipped and queued.", [result.failed]],
    ["api_requests_total", "API requests that the last run made.", [result.requests]],
    ["api_throttled_total", "API requests of the last run that were answered with 429.", [result.throttled]],
    ["last_run_info", "How the last run ended.", [1, { status: result.status, reason: result.reason ?? "" }]],
    ["last_run_duration_seconds", "How long the last run took.", [result.duration_ms / SECOND_MS]],
    ["last_run_timestamp_seconds", "When the last run ended.", [endedAt / SECOND_MS]],
    ["last_success_timestamp_seconds", "When this command last completed, with or without findings.", [lastSuccess(snapshot)]],
    ["quota_remaining_requests", "Requests left in the API's quota.", [quota?.remaining]],
    ["quota_limit_requests", "The size of the API's quota.", [quota?.limit]],
    ["quota_reset_timestamp_seconds", "When the API's quota refills.", [epochSeconds(quota?.reset_at)]],
    ["state_read", "1 if the state was read for these metrics, and 0 if its figures are old.", [health ? 1 : 0]],
    ["project_lag_seconds", "How far sync was behind when the last run ended.", ...perProject((project) => project.lag_seconds)],
    ["queue_items", "Items in the failure queue.", ...queued],
  ];
}

// The name comes from the service, and ends up in alerts.
function labelsOf({ id, name }: ProjectHealth): Labels {
  return { project: id, project_name: name.slice(0, MAX_LABEL_LENGTH).replace(/[\p{Cc}\p{Cs}]/gu, " ") };
}

/** Prometheus's text format. The group's labels end each series, in the order of their type. */
export function render(snapshot: Snapshot): Promise<string> {
  const registry = new Registry();
  registry.setDefaultLabels(snapshot.group);
  for (const [name, help, ...samples] of families(snapshot)) {
    const known = samples.flatMap(([value, labels = {}]) => (value === undefined ? [] : { value, labels }));
    if (!known[0]) continue;
    const options = {
      name: `breachpipe_${name}`,
      help,
      labelNames: Object.keys(known[0].labels),
      registers: [registry],
    };
    const metric = name.endsWith("_total") ? new Counter(options) : new Gauge(options);
    for (const { value, labels } of known) metric.inc(labels, value);
  }
  return registry.metrics();
}

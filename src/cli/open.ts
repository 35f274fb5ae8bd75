import { setTimeout } from "node:timers/promises";
import type { Client } from "../api/client.js";
import { openSink } from "../destinations/open.js";
import { openStore } from "../destinations/open-store.js";
import { requireSinks, statePlace } from "../destinations/places.js";
import type { Job, SinkJob, StateJob } from "../pipeline/job.js";
import { connectionOf, openClient } from "./connect.js";
import type { Context } from "./context.js";
import { openNormalizer } from "./normalizer.js";
import { refuseMixedOutput } from "./terminal/output.js";

const CLOSE_MS = 1000;

type Use<Opened, Result> = (opened: Opened) => Promise<Result>;

/** All that matters is stored before `use` ends, so a close that fails or hangs does not change the result. */
export async function using<Opened extends { close(): Promise<void> }, Result>(
  opening: Promise<Opened>,
  use: Use<Opened, Result>,
): Promise<Result> {
  const opened = await opening;
  try {
    return await use(opened);
  } finally {
    await Promise.race([opened.close().catch(() => {}), setTimeout(CLOSE_MS)]);
  }
}

export function withClient<Result>(context: Context, use: Use<Client, Result>): Promise<Result> {
  return using(openClient(context), use);
}

/** For a command that needs only the state. */
export function withStateJob<Result>(context: Context, use: Use<StateJob, Result>): Promise<Result> {
  const { settings, runtime, stop } = context;
  const job = {
    projects: settings.project,
    excludeProjects: settings.excludeProject,
    retentionMs: settings.retention,
    lookbackMs: settings.lookback,
    pageSize: settings.pageSize,
    maxWindowMs: settings.maxWindow,
    batchSize: settings.batchSize,
    maxFailed: settings.maxFailed,
    leaseTtlMs: settings.leaseTtl,
    dryRun: settings.dryRun,
    runtime,
    signal: stop.signal,
    killSignal: stop.killSignal,
  };
  const { location } = statePlace(settings.sink, settings.state, settings.source);
  return using(openStore(location, connectionOf(context)), (state) => use({ ...job, state }));
}

/** For a command that needs the state and the sinks, but not the API. It shows progress meanwhile. */
export async function withSinkJob<Result>(context: Context, use: Use<SinkJob, Result>): Promise<Result> {
  const { settings, progress } = context;
  const locations = requireSinks(settings.sink);
  const connection = connectionOf(context);
  const job = {
    stateBeside: statePlace(locations, settings.state, settings.source).beside,
    normalizer: await openNormalizer(context),
    filters: { types: settings.type, excludeTypes: settings.excludeType, minRisk: settings.minRisk },
    compression: settings.compression,
    acceptChanges: settings.acceptChanges,
    onProgress: progress.update,
  };
  const withSinks = async (stateJob: StateJob, sinks: SinkJob["sinks"]): Promise<Result> => {
    const next = locations[sinks.length];
    if (next) return using(openSink(next, connection), (sink) => withSinks(stateJob, [...sinks, sink]));
    await progress.start(settings, context.runtime.log);
    return use({ ...stateJob, ...job, sinks }).finally(() => progress.stop());
  };
  return withStateJob(context, (stateJob) => withSinks(stateJob, []));
}

/** For a command that delivers from the API. */
export function withJob<Result>(context: Context, use: Use<Job, Result>): Promise<Result> {
  refuseMixedOutput(context.settings);
  return withSinkJob(context, (job) => withClient(context, (source) => use({ ...job, source })));
}

import { StopError } from "../errors.js";
import { childOf } from "../signals.js";
import { isUnfinished } from "../state/checkpoint.js";
import type { PartitionState } from "../state/partition-state.js";

/** A `sync` asked for the partition, and has it now. */
export class GaveWay extends StopError {
  constructor() {
    super("busy", "A sync needed a partition that this run was working on. Run again.");
  }
}

export function busy({ partition }: PartitionState): StopError {
  const { month, projectId } = partition;
  return new StopError("busy", `Another run is working on ${month} of project ${projectId}. Run again later.`);
}

/** `stop` aborts when the run stops, the lease is lost, or a `sync` asks for it. */
type Work<Result> = (stop: AbortController) => Promise<Result>;

/** With the lease in hand: opens the month, renews the lease while `work` runs, and then gives both up. */
export async function holding<Result>(
  stored: PartitionState,
  signal: AbortSignal,
  work: Work<Result>,
  { mustFinish = false } = {},
): Promise<Result> {
  const { lease, record, partition } = stored;
  const stop = childOf(signal);
  const done = new AbortController();
  const giveWayIfAsked = (): void =>
    void (!mustFinish && stored.checkpoint.lease?.wantedBy && stop.abort(new GaveWay()));
  const renewals = lease.keepAlive(giveWayIfAsked, done.signal).catch((error: unknown) => stop.abort(error));
  let mark: string | undefined;
  const release = async (): Promise<void> => {
    done.abort();
    stop.abort();
    await renewals;
    stored.ledger.forget();
    const wasHeld = await lease.release();
    if (wasHeld && mark && !isUnfinished(stored.checkpoint)) await record.closeMonth(partition.month, mark);
  };
  let result: Result;
  try {
    mark = await record.openMonth(partition.month);
    result = await work(stop);
  } catch (error) {
    // The first error says more, and a lease that is not released expires.
    await release().catch(() => {});
    throw error;
  }
  await release();
  return result;
}

/** Waits for the lease and does the work. If that gives way to another run, it is begun again afterwards. With `mustFinish` it waits for as long as it takes, and gives way to nobody. */
export async function whenFree<Result>(
  stored: PartitionState,
  signal: AbortSignal,
  work: Work<Result>,
  { mustFinish = false } = {},
): Promise<Result> {
  for (let gaveWay = false; ; gaveWay = true) {
    if (!(await stored.lease.acquire({ ask: !gaveWay, waitsOn: gaveWay || mustFinish }, signal))) throw busy(stored);
    try {
      return await holding(stored, signal, work, { mustFinish });
    } catch (error) {
      if (!(error instanceof GaveWay)) throw error;
    }
  }
}

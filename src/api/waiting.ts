import type { Clock } from "../runtime.js";

const callbacks = new WeakMap<AbortSignal, Set<() => void>>();

/** What to call when the signal aborts. Thousands of calls share a signal, so it gets one listener for them all. */
export function abortCallbacks(signal: AbortSignal): Set<() => void> {
  const known = callbacks.get(signal);
  if (known) return known;
  const created = new Set<() => void>();
  callbacks.set(signal, created);
  signal.addEventListener("abort", () => {
    for (const callback of created) callback();
  });
  return created;
}

/** Sleeps until the time is up or one of the signals aborts, and then rejects with that one's reason. */
export async function sleep(clock: Clock, ms: number, signals: AbortSignal[]): Promise<void> {
  for (const signal of signals) signal.throwIfAborted();
  const timer = new AbortController();
  const cancel = (): void => timer.abort(signals.find((signal) => signal.aborted)?.reason);
  for (const signal of signals) abortCallbacks(signal).add(cancel);
  try {
    await clock.sleep(ms, timer.signal);
  } finally {
    for (const signal of signals) abortCallbacks(signal).delete(cancel);
  }
}

/** With more replies waiting than this, the processor sets the pace, and not the service. */
const BACKLOG = 64;
const REPLIES_AT_ONCE = 16;

const unparsed: (() => void)[] = [];
let immediate: NodeJS.Immediate | undefined;

/** One at a time lets a connection that has come free be used soonest. Several in a row cost the processor less. */
function letSomeParse(): void {
  for (const resolve of unparsed.splice(0, unparsed.length > BACKLOG ? REPLIES_AT_ONCE : 1)) resolve();
  if (unparsed.length > 0) immediate = setImmediate(letSomeParse);
}

function letSomeParseNextTime(): void {
  immediate = setImmediate(letSomeParse);
}

/**
 * Resolves once no request is about to be sent. undici reuses a connection at the end of the event loop's iteration
 * after the one that brought its reply, so parsing any earlier would delay the next request on every free connection.
 * A backlog does not wait that long, or a steady stream of replies could put it off for good.
 */
export function afterNextRequestsAreSent(): Promise<void> {
  clearImmediate(immediate);
  immediate = setImmediate(unparsed.length > BACKLOG ? letSomeParse : letSomeParseNextTime);
  return new Promise((resolve) => unparsed.push(resolve));
}

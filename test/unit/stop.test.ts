import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Stop } from "../../src/stop.js";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** When each stage comes, in milliseconds from now. */
async function timeline(act: (stop: Stop) => void) {
  const stop = new Stop();
  const start = Date.now();
  const times: Record<string, number> = {};
  const note = (name: string) => () => {
    times[name] = Date.now() - start;
  };
  for (const name of ["signal", "requestSignal", "killSignal"] as const)
    stop[name].addEventListener("abort", note(name));
  for (const stage of ["work", "output"] as const) stop.abandon(stage).then(note(stage));
  act(stop);
  await vi.advanceTimersByTimeAsync(60_000);
  return { ...times, reason: stop.killSignal.reason.reason };
}

const PATIENT = { signal: 0, requestSignal: 10_000, killSignal: 15_000, work: 18_000, output: 19_000 };

test("a stop gives up more at each stage, and keeps its first reason", async () => {
  const times = await timeline((stop) => {
    stop.outOfTime();
    setTimeout(() => stop.signalled("SIGTERM"), 3000);
  });
  expect(times).toEqual({ ...PATIENT, reason: "runtime" });
});

test("a second signal hurries", async () => {
  const times = await timeline((stop) => {
    stop.signalled("SIGINT");
    setTimeout(() => stop.signalled("SIGINT"), 500);
  });
  expect(times).toMatchObject({ work: 1500, output: 2000, reason: "signal" });
});

test("one Ctrl-C that arrives twice does not", async () => {
  const times = await timeline((stop) => {
    stop.signalled("SIGINT");
    setTimeout(() => stop.signalled("SIGINT"), 5);
  });
  expect(times).toEqual({ ...PATIENT, reason: "signal" });
});

test("a caller's signal goes through the same stages, and closing leaves no timer", async () => {
  const caller = new AbortController();
  const stop = Stop.following(caller.signal);
  caller.abort();
  await vi.advanceTimersByTimeAsync(10_000);
  expect([stop.signal.reason.reason, stop.requestSignal.aborted, stop.killSignal.aborted]).toEqual([
    "signal",
    true,
    false,
  ]);
  stop.close();
  expect(vi.getTimerCount()).toBe(0);
  expect(Stop.following(AbortSignal.abort()).signal.aborted).toBe(true);
});

test("a closed stop no longer follows its caller", () => {
  const caller = new AbortController();
  const stop = Stop.following(caller.signal);
  stop.close();
  caller.abort();
  expect([stop.signal.aborted, vi.getTimerCount()]).toEqual([false, 0]);
});

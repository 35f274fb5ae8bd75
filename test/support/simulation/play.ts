import { checkRun } from "./checks/runs.js";
import { checkSinks } from "./checks/sinks.js";
import { Violation } from "./checks/terms.js";
import { end } from "./ending.js";
import { History } from "./history.js";
import type { Scenario } from "./scenario.js";

/** Plays one scenario on the real pipeline. Gives the first guarantee that it broke, and the kinds of thing that occurred. */
export async function play(scenario: Scenario, trace?: (line: string) => void) {
  const history = new History(scenario, trace);
  let violation: Violation | undefined;
  try {
    await history.world.time.run(history.play(scenario.steps));
    checkSinks(history);
    for (const run of history.runs) await checkRun(history, run);
    await end(history);
  } catch (error) {
    violation = error instanceof Violation ? error : new Violation("Thrown", error.stack.split("\n", 4).join(" "));
  }
  const faults = history.runs.flatMap(({ process }) => process.struck);
  const kinds = [...faults, ...history.world.service.lies].map(({ kind }) => kind);
  const routed = history.world.writes.some(({ route }) => route) ? ["a routed write"] : [];
  return { violation, seen: new Set([...history.seen, ...kinds, ...routed]) };
}

/** The scenario without every step, event and trouble that it does not need in order to fail in the same way. */
export async function shrink(scenario: Scenario, kind: string) {
  for (const smaller of simpler(scenario)) {
    if ((await play(smaller)).violation?.kind === kind) return shrink(smaller, kind);
  }
  return scenario;
}

function* simpler(scenario: Scenario) {
  const { steps, events } = scenario;
  for (const index of steps.keys())
    if (!scenario.pinned || index > 1) yield { ...scenario, steps: steps.toSpliced(index, 1) };
  for (const index of events.keys()) yield { ...scenario, events: events.toSpliced(index, 1) };
  for (const [index, step] of steps.entries()) {
    const fewerFaults = step.faults?.map((_, at) => ({ faults: step.faults.toSpliced(at, 1) })) ?? [];
    const plainer = ["budget", "skewMs", "lie", "hidden"]
      .filter((key) => step[key])
      .map((key) => ({ [key]: undefined }));
    for (const change of [...fewerFaults, ...plainer])
      yield { ...scenario, steps: steps.with(index, { ...step, ...change }) };
  }
  for (const [index, event] of events.entries()) {
    for (const [key, plain] of Object.entries({ copies: 1, failing: false, refused: false })) {
      if (event[key] !== plain) yield { ...scenario, events: events.with(index, { ...event, [key]: plain }) };
    }
  }
  if (scenario.idleMs > 0) yield { ...scenario, idleMs: 0 };
}

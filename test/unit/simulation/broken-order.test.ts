import fc from "fast-check";
import { expect, it, vi } from "vitest";
import { deliver } from "../../../src/pipeline/deliver.js";
import { deliveredRow } from "../../../src/pipeline/select.js";
import { NEVER } from "../../../src/signals.js";
import { uniqueName } from "../../../src/state/cell.js";
import { batchPrefix } from "../../../src/state/partition.js";
import { play } from "../../support/simulation/play.js";
import { scenarios } from "../../support/simulation/scenario.js";

const mutant = vi.hoisted(() => ({ order: [] as string[] }));

vi.mock("../../../src/pipeline/commit.js", async (original) => {
  const real = await original();
  const commit = async (shift, { documents, skipped, windows }) => {
    const key = batchPrefix(shift.holding.partition) + uniqueName(shift.run.state);
    const steps = {
      sinks: () => deliver(shift.run.job.sinks, { key, entries: documents.map(({ entry }) => entry) }, NEVER),
      ledger: () =>
        real.commit(shift, {
          documents: [],
          skipped: [...skipped, ...documents.map(({ item }) => deliveredRow(item))],
          windows,
        }),
    };
    for (const step of mutant.order) await steps[step]();
  };
  return { ...real, commit };
});

// One archive and no clock skew, so that nothing but the order of the steps can be at fault.
const plain = scenarios.map((scenario) => ({
  ...scenario,
  sinks: ["archive"],
  steps: scenario.steps.map((step) => ({ ...step, action: { ...step.action, skewMs: 0 } })),
}));

it.each([
  { order: ["sinks", "ledger"], verdict: /^Doubled/ },
  { order: ["ledger", "sinks"], verdict: /^Lost/ },
])("catches a commit that goes $order without an intent", async ({ order, verdict }) => {
  mutant.order = order;
  const property = fc.asyncProperty(plain, async (scenario) => void (await play(scenario)));
  const { errorInstance } = await fc.check(property, { numRuns: 300, seed: 1, endOnFailure: true });
  expect(errorInstance?.message).toMatch(verdict);
});

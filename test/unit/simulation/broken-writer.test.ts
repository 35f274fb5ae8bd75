// Shows that the simulation can fail: each test breaks one rule of the writer, and a history must catch it.

import { afterEach, expect, it, vi } from "vitest";
import { isArchive } from "../../../src/destinations/sink.js";
import { Output } from "../../../src/partition/output.js";
import { deliveredRow } from "../../../src/partition/rows.js";
import { Sinks } from "../../../src/partition/sinks.js";
import { PartitionWriter } from "../../../src/partition/writer.js";
import { NEVER } from "../../../src/signals.js";
import { batchPrefix } from "../../../src/state/partition.js";
import { play } from "../../support/simulation/play.js";
import { scenarioOf } from "../../support/simulation/scenario.js";

const { record } = PartitionWriter.prototype;
const { fill } = Output.prototype;
let batches = 0;

const newKey = ({ stored }) => `${batchPrefix(stored.partition)}${++batches}-0`;

function commitWithoutIntent(order: string[]) {
  return async function commit({ documents, skipped, change }) {
    const batch = { key: newKey(this), entries: documents.map(({ entry }) => entry) };
    const steps = {
      sinks: () => this.sinks.archives[0].sink.create(batch, NEVER),
      ledger: () => this.record([...skipped, ...documents.map(({ item }) => deliveredRow(item))], change),
    };
    for (const step of order) await steps[step]();
    this.context.tally.delivered(
      this.project,
      documents.map(({ item }) => item),
    );
  };
}

const has = ({ steps }, act: string) => steps.some((step) => step.act === act);
const onlyAnArchive = (scenario) => scenario.sinks.join() === "archive" && !has(scenario, "add mirror");

const BREAKS = [
  {
    name: "writes the sinks and then the ledger, without an intent",
    methods: { commit: commitWithoutIntent(["sinks", "ledger"]) },
    suits: onlyAnArchive,
    verdict: /^Doubled in an archive/,
    from: 108,
  },
  {
    name: "writes the ledger and then the sinks, without an intent",
    methods: { commit: commitWithoutIntent(["ledger", "sinks"]) },
    suits: onlyAnArchive,
    verdict: /^Lost/,
    from: 476,
  },
  {
    name: "fills an archive by key and not by event",
    owner: Output,
    methods: {
      fill(sink, batch) {
        return isArchive(sink) ? this.write(sink, batch) : fill.call(this, sink, batch);
      },
      contentsOf: async () => ({ has: () => false, contradicts: () => false, add: () => {} }),
    },
    suits: (scenario) => has(scenario, "fill mirror"),
    verdict: /^Doubled in an archive/,
    from: 16,
  },
  {
    name: "records a refusal as delivered",
    methods: {
      record(rows, change) {
        return record.call(
          this,
          rows.map((row) => (row.refused && row.status === "failed" ? deliveredRow(row) : row)),
          change,
        );
      },
    },
    suits: ({ sinks, events }) => sinks.includes("index") && events.some(({ refused }) => refused),
    verdict: /^Lost/,
    from: 0,
  },
  {
    name: "forgets a debt",
    methods: {
      payDebts() {
        return this.record([], () => ({ owed: {} }));
      },
    },
    suits: (scenario) => has(scenario, "down") && scenario.sinks.length > 1,
    verdict: /^Lost/,
    from: 4,
  },
  {
    name: "does not screen what it writes for erasures",
    owner: Output,
    methods: { screened: (entry) => entry },
    suits: (scenario) => has(scenario, "erase"),
    verdict: /^Erased and brought back/,
    from: 3,
  },
  {
    name: "sends every project down one route",
    owner: Sinks,
    methods: { routeOf: () => "north" },
    suits: ({ routes }) => routes?.includes("south"),
    verdict: /^Written where another customer/,
    from: 7,
  },
];

/** `from` only saves time: it is a history that caught the break when this was written. */
async function firstCaught(from: number, suits, verdict: RegExp) {
  for (const scenario of Array.from({ length: 1000 }, (_, index) => scenarioOf(from + index)).filter(suits)) {
    if (verdict.test((await play(scenario)).violation?.kind)) return scenario;
  }
}

afterEach(() => vi.restoreAllMocks());

it.each(BREAKS)("catches a writer that $name", async ({ owner = PartitionWriter, methods, suits, verdict, from }) => {
  for (const [name, broken] of Object.entries(methods)) vi.spyOn(owner.prototype, name).mockImplementation(broken);
  const caught = await firstCaught(from, suits, verdict);
  expect(caught).toBeDefined();
  // Nothing but the break is at fault.
  vi.restoreAllMocks();
  expect((await play(caught)).violation).toBeUndefined();
});

import { expect, it } from "vitest";
import { verify } from "../../../src/operations/verify.js";
import { daysAgo, ids, spread, syncMonth } from "../../support/simulation/shortcuts.js";
import { World } from "../../support/simulation/world.js";

const OPERATIONS = Array.from({ length: 40 }, (_, at) => at);

it("doubles nothing in the second when the first loses the object of an open batch", async () => {
  for (const at of OPERATIONS) {
    const world = new World(["archive", "mirror"]);
    const events = spread(world, 3, daysAgo(1), daysAgo(0.5));
    await world.run(syncMonth, { faults: [{ kind: "crash", at }] });
    world.archives.archive.clear();
    await world.run(syncMonth);
    expect(ids(world.archived("mirror"))).toEqual(ids(events));
  }
});

it("keeps a debt that only the new one can pay, when a run wakes that does not know of it", async () => {
  for (const at of OPERATIONS) {
    const world = new World(["archive"]);
    await world.run(syncMonth);
    const events = spread(world, 3, daysAgo(1), daysAgo(0.5));
    const stalled = syncMonth(world.spawn({ faults: [{ kind: "pause", at, pauseMs: 600_000 }] }).job);
    await world.time.run(world.time.sleep(10_000));
    world.sinks = ["archive", "mirror"];
    await world.run(syncMonth, { acceptChanges: true, budget: 1 });
    world.down.add("archive");
    await world.run(syncMonth);
    world.down.clear();
    await world.time.run(stalled);
    await world.run(syncMonth, { acceptChanges: true });
    expect(ids(world.archived())).toEqual(ids(events));
  }
});

it("asks the service for nothing that one is owed while the other is down", async () => {
  const world = new World(["archive", "mirror"]);
  await world.run(syncMonth);
  const events = spread(world, 3, daysAgo(1), daysAgo(0.5));
  world.down.add("mirror");
  await world.run(syncMonth);
  world.down = new Set(["archive"]);
  expect(await world.run((job) => verify(job, { repair: true }))).toMatchObject({ reason: "sink", requests: 0 });
  world.down.clear();
  await world.run(syncMonth);
  expect(ids(world.archived("mirror"))).toEqual(ids(events));
});

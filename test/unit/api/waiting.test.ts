import { setImmediate as nextIteration } from "node:timers/promises";
import { expect, it } from "vitest";
import { afterNextRequestsAreSent } from "../../../src/api/waiting.js";

it("parses a reply only after the iteration in which its connection is used again", async () => {
  const order = [];
  // What undici does with a connection whose reply has come.
  const reused = nextIteration()
    .then(() => nextIteration())
    .then(() => order.push("reused"));
  await Promise.all([reused, afterNextRequestsAreSent().then(() => order.push("parsed"))]);
  expect(order).toEqual(["reused", "parsed"]);
});

it("parses replies in order, and keeps up while one more comes in every iteration", async () => {
  const parsed = [];
  const waits = [];
  for (let reply = 0; reply < 500; reply++) {
    waits.push(afterNextRequestsAreSent().then(() => parsed.push(reply)));
    await nextIteration();
    expect(waits.length - parsed.length).toBeLessThan(100);
  }
  await Promise.all(waits);
  expect(parsed).toEqual([...waits.keys()]);
});

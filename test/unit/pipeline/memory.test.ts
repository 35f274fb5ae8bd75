import { setImmediate } from "node:timers/promises";
import { expect, it } from "vitest";
import { MemoryBudget } from "../../../src/pipeline/memory.js";

const MIB = 2 ** 20;

it("admits large replies in their order, as far as 32 MiB allows", async () => {
  const budget = new MemoryBudget();
  const admitted = [];
  const reservations = [15, 15, 15, 1].map((size, index) => {
    const reservation = budget.reserve();
    reservation.take(size * MIB).then(() => admitted.push(index));
    return reservation;
  });
  await setImmediate();
  expect(admitted).toEqual([0, 1]);
  reservations[0].shrinkTo(2 * MIB);
  await setImmediate();
  expect(admitted).toEqual([0, 1, 2]);
  reservations[0].shrinkTo(0);
  await setImmediate();
  expect(admitted).toEqual([0, 1, 2, 3]);
});

it("does not let a retry wait for its own first attempt", async () => {
  const reservation = new MemoryBudget().reserve();
  await reservation.take(20 * MIB);
  expect(await Promise.race([reservation.take(20 * MIB).then(() => "admitted"), setImmediate("waiting")])).toBe(
    "admitted",
  );
});

import fc from "fast-check";
import { expect, it } from "vitest";
import { terminationMessage } from "../../../src/cli/report.js";

it("keeps the cause and the remedy of any message, on one line within Kubernetes' 4096 bytes", () => {
  const middles = fc.tuple(fc.string({ unit: "binary" }), fc.nat(3000));
  fc.assert(
    fc.property(middles, ([part, times]) => {
      const message = `The cause \x1b[2J\n${part.repeat(times)}\nThe remedy.`;
      const text = terminationMessage({ status: "failed", reason: "sink", message });
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(4096);
      expect(text).toMatch(/^failed \(sink\): The cause \P{Cc}*The remedy\.\n$/u);
    }),
    { seed: 1 },
  );
});

import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const slow = { testTimeout: 180_000, hookTimeout: 300_000 };

export default defineConfig({
  test: {
    // Many tests wait for a lease or a server, so there is room for one more than the cores.
    maxWorkers: availableParallelism() + 1,
    projects: [
      { test: { name: "unit", include: ["test/unit/**/*.test.ts"], testTimeout: 60_000, hookTimeout: 60_000 } },
      { test: { name: "e2e", include: ["test/e2e/**/*.test.ts"], ...slow } },
      { test: { name: "slow", include: ["test/slow/**/*.test.ts"], ...slow } },
      {
        test: {
          name: "servers",
          include: ["test/servers/**/*.test.ts"],
          globalSetup: "test/support/servers/setup.ts",
          ...slow,
        },
      },
    ],
  },
});

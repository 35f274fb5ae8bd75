import { fileURLToPath } from "node:url";

const PRELOAD = fileURLToPath(new URL("clock-preload.cjs", import.meta.url));

/** A clock that runs on from `start`, for the sandbox's `clock` option. `env` gives the executable the same one. */
export function testClock(start: number | string = Date.now()) {
  let offset = new Date(start).getTime() - Date.now();
  return {
    now: () => Date.now() + offset,
    advance(ms) {
      offset += ms;
    },
    /** The variables for a run whose clock is wrong by `errorMs`. */
    env: (errorMs = 0) => ({ NODE_OPTIONS: `--require "${PRELOAD}"`, TEST_CLOCK_OFFSET_MS: String(offset + errorMs) }),
  };
}

import { expect, it } from "vitest";
import { expectExit, expectHolds, expectPaidOnce, holdDetails, openFeed } from "../support/job/feed.js";
import { testInterruptions } from "../support/job/interruptions.js";
import { folderPlace } from "../support/job/places.js";

testInterruptions(folderPlace);

it("exits 75 beside a live holder of its month, and takes nothing from it", async () => {
  const { sandbox, place, start, run } = await openFeed({
    projects: 1,
    events: 8,
    from: "2025-03-02",
    to: "2025-03-20",
  });
  const march = "backfill --from 2025-03-01 --to 2025-04-01";
  const { reached, release } = holdDetails(sandbox);
  const holder = start(`${march} --lease-ttl 15s --request-timeout 1h`);
  await reached;
  // The holder cannot end before the release, so the other run always waits out a whole lease.
  expect(expectExit(await run(march), 75, "busy").message).toContain("Another run is working on 2025-03");
  release();
  expect(expectExit(await holder.done, 0)).toMatchObject({ delivered: 8 });
  await expectHolds(place, sandbox.summaries());
  expectPaidOnce(sandbox);
});

it("one SIGTERM ends a run whose requests hang, and keeps what was answered", async () => {
  const { sandbox, place, start } = await openFeed({ events: 40 });
  const { reached } = holdDetails(sandbox, 10);
  const { child, done } = start("sync --request-timeout 1h");
  await reached;
  child.kill("SIGTERM");
  expect(expectExit(await done, 75, "signal")).toMatchObject({ delivered: 10 });
  expect(await place.documents()).toHaveLength(10);
});

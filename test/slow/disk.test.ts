import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { runCli } from "../support/cli.js";
import { expectExit, expectHolds, openFeed } from "../support/job/feed.js";

// Root may write anywhere, so these use faults that stop every user.
const STACK = /\bat .*\.js:\d+/;

it("a write that runs out of room fails the run and leaves no part of a file, and the next run completes it", async () => {
  const { sandbox, place, env, complete } = await openFeed({ events: 40 });
  // In blocks of 512 or 1,024 bytes, by the shell: room for a checkpoint, and none for a batch of ten.
  const launcher = ["sh", "-c", 'ulimit -f 16 && exec "$@"', "sh"];
  const full = await runCli(["sync", "--batch-size", "10", "--json"], { env, launcher });
  expect(full).toMatchObject({
    code: 1,
    result: { message: expect.stringMatching(/Raise the file size limit.*EFBIG/) },
  });
  expect(full.stderr).not.toMatch(STACK);
  expect(sandbox.counts.detail).toBeGreaterThan(0);
  expect((await place.documents()).length).toBeLessThan(40);

  await complete("sync");
  await expectHolds(place, sandbox.summaries());
});

it.each([
  ["sink", "events"],
  ["state", "state/ledger"],
])("a %s folder that becomes unwritable fails the run, and the next completes it", async (reason, name) => {
  const { sandbox, place, run, complete } = await openFeed({ events: 40 });
  const obstacle = join(place.url, name);
  sandbox.beforeRequest(({ kind }) => {
    if (kind !== "projects") return;
    mkdirSync(place.url, { recursive: true });
    writeFileSync(obstacle, "");
  });
  const blocked = await run("sync");
  expect(expectExit(blocked, 1, reason).message).toMatch(/a file stands where a folder belongs.*Move it away/);
  expect(blocked.stderr).not.toMatch(STACK);
  expect(sandbox.counts.detail).toBeGreaterThan(0);

  sandbox.beforeRequest();
  rmSync(obstacle);
  await complete("sync");
  await expectHolds(place, sandbox.summaries());
});

it("a folder that is unwritable from the start costs no request", async () => {
  const { sandbox, place, run } = await openFeed();
  writeFileSync(place.url, "");
  expect(await run("sync")).toMatchObject({ code: 1, result: { message: expect.stringContaining(place.url) } });
  expect(sandbox.counts.total).toBe(0);
});

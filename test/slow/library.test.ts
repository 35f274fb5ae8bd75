import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { createClient, sync } from "breachpipe";
import { expect, it, onTestFinished, vi } from "vitest";
import { DAY, expectHolds } from "../support/job/feed.js";
import { folderPlace } from "../support/job/places.js";
import { testSandbox } from "../support/sandbox.js";

async function openClient(options) {
  const sandbox = await testSandbox(options);
  const client = createClient({ baseUrl: sandbox.url, auth: { token: sandbox.token }, caFile: sandbox.caFile });
  onTestFinished(() => client.close());
  return { sandbox, client, place: folderPlace() };
}

it("an aborted job gives a hanging sink time to finish, and then fires its signal", async () => {
  const { client, place } = await openClient({ projects: 1, events: 1 });
  const controller = new AbortController();
  const writes = [];
  const hanging = {
    name: "hanging",
    async write(_, signal) {
      writes.push(signal);
      await once(signal, "abort");
      throw signal.reason;
    },
  };
  const running = sync({ client, sinks: [hanging], state: place.url, signal: controller.signal });
  await expect.poll(() => writes, { timeout: 60_000 }).toHaveLength(1);
  controller.abort();
  await setTimeout(100);
  expect(writes[0].aborted).toBe(false);
  await expect.poll(() => writes[0].aborted, { timeout: 25_000 }).toBe(true);
  expect(await running).toMatchObject({ status: "incomplete", reason: "signal", delivered: 0 });
});

it("a shared client that was told of no quota and no reset asks again later", async () => {
  const { sandbox, client, place } = await openClient({ events: 4 });
  const job = { client, sinks: [place.url] };
  sandbox.beforeRequest(() => ({ status: 403, headers: { "x-quota-remaining": "0" } }));
  expect(await sync(job)).toMatchObject({ status: "incomplete", reason: "quota" });

  sandbox.beforeRequest();
  const { now } = Date;
  const tomorrow = vi.spyOn(Date, "now").mockImplementation(() => now() + DAY);
  onTestFinished(() => tomorrow.mockRestore());
  expect(await sync(job)).toMatchObject({ status: "complete" });
  await expectHolds(place, sandbox.summaries());
});

it("a quota that resets within seconds is waited for", async () => {
  const { sandbox, client, place } = await openClient({
    events: 16,
    switches: { quota: { limit: 15, windowMs: 3000 } },
  });
  expect(await sync({ client, sinks: [place.url] })).toMatchObject({ status: "complete" });
  await expectHolds(place, sandbox.summaries());
});

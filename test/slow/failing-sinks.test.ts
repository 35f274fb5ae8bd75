import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { setInterval } from "node:timers/promises";
import { HttpResponse, http } from "msw";
import { expect, it } from "vitest";
import { daysAgo, expectExit, expectHolds, expectPaidOnce, openFeed } from "../support/job/feed.js";
import { folderPlace } from "../support/job/places.js";
import { splunkPlace } from "../support/job/splunk-place.js";
import { valuesOf } from "../support/metrics.js";

it("Splunk being down for eight runs holds up no folder, shows as owed, and is paid at no request", async () => {
  const splunk = await splunkPlace();
  const { sandbox, place, run, complete } = await openFeed({ events: 2 }, () => ({
    ...folderPlace(),
    env: splunk.env,
  }));
  const metricsFile = join(sandbox.dir, "metrics.prom");
  const job = `--sink ${place.url} --sink ${splunk.url} --retries 0 --metrics-file ${metricsFile}`;
  const owedMetric = () => valuesOf(readFileSync(metricsFile, "utf8"), "sink_owed_batches", { sink: splunk.url });
  await complete(`sync ${job}`);

  splunk.settings.down = true;
  const added = [];
  for (let runs = 0; runs < 8; runs++) {
    for (const { id } of sandbox.projects)
      added.push(sandbox.addEvent({ project: id, type: "COMBO_LIST", date: daysAgo(1) }));
    expect(expectExit(await run(`sync ${job}`), 1, "sink").message).toContain(splunk.url);
    await expectHolds(place, sandbox.summaries());
  }
  const state = (await place.stateTexts()).join();
  expect(added.filter(({ asset }) => state.includes(asset.value))).toEqual([]);
  const owed = [{ sink: splunk.url, batches: 16 }];
  for (const command of ["status", "verify"]) expect((await run(`${command} ${job}`)).result).toMatchObject({ owed });
  expect(owedMetric()).toEqual([16]);

  splunk.settings.down = false;
  await complete(`sync ${job}`);
  await expectHolds(splunk, sandbox.summaries());
  expectPaidOnce(sandbox);
  expect(await complete(`status ${job}`)).toMatchObject({ owed: [] });
  expect(owedMetric().filter(Boolean)).toEqual([]);
});

it("a sink that has never worked stops the run before a request is spent", async () => {
  const { sandbox, place, run } = await openFeed({ events: 2 });
  const splunk = await splunkPlace({ down: true });
  expectExit(await run(`sync --sink ${place.url} --sink ${splunk.url} --retries 0`, splunk.env), 1, "sink");
  expect(sandbox.counts.total).toBe(0);
});

it("a sink that is down stops a feed without an archive before a request is spent", async () => {
  const { sandbox, place, run, complete } = await openFeed({ events: 2 });
  const splunk = await splunkPlace();
  const sync = `sync --sink ${splunk.url} --state ${place.url} --retries 0`;
  await complete(sync, splunk.env);
  splunk.settings.down = true;
  sandbox.resetCounts();
  expectExit(await run(sync, splunk.env), 1, "sink");
  expect(sandbox.counts.total).toBe(0);
});

it("a sink that answers 200 and then a byte every 200 ms is cut off, and its lease is given back", async () => {
  const { sandbox, place, run, complete } = await openFeed({ projects: 1, events: 2 });
  const splunk = await splunkPlace();
  // It ends after 20 s with a good answer, so a run that waits it out exits 0.
  async function* drip() {
    let bytes = 0;
    for await (const space of setInterval(200, Buffer.from(" "))) {
      if (++bytes > 100) break;
      yield space;
    }
    yield Buffer.from('{"text":"Success","code":0}');
  }
  let isDripping = true;
  splunk.use(
    http.post("*/services/collector/event", () =>
      isDripping && sandbox.counts.detail > 0 ? new HttpResponse(Readable.toWeb(Readable.from(drip()))) : undefined,
    ),
  );
  const sync = `sync --sink ${splunk.url} --state ${place.url} --retries 0 --lease-ttl 10m`;
  expectExit(await run(`${sync} --request-timeout 3s`, splunk.env), 1, "sink");

  isDripping = false;
  await complete(`${sync} --max-runtime 1m`, splunk.env);
  await expectHolds(splunk, sandbox.summaries());
});

import { createHash } from "node:crypto";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { tempFolder } from "../../support/cli.js";
import { expectExit, expectHolds, openFeed } from "../../support/job/feed.js";
import { textsUnder } from "../../support/job/places.js";

const FIXTURE = fileURLToPath(new URL("../../fixtures/format-2", import.meta.url));
const { projects, ids, summaries } = JSON.parse(readFileSync(join(FIXTURE, "source.json"), "utf8"));

it("is as release 1.1.0 wrote it", () => {
  const texts = textsUnder(join(FIXTURE, "findings")).sort();
  expect(createHash("sha256").update(texts.join("")).digest("hex")).toBe(
    "238a8061fcc1bdbd255a8ec08b60a9fe937d8d0251f583d9aabd636e7cfb8563",
  );
});

it("opens with its debts, routes, pin, erasure and queue, and is carried on", async () => {
  const { sandbox, place, run, complete } = await openFeed({ projects: 0, events: 0 });
  cpSync(join(FIXTURE, "findings"), place.url, { recursive: true });
  for (const project of projects) sandbox.addProject(project);
  for (const summary of summaries) sandbox.addEvent({ summary, project: summary.project_id });
  expect(await complete("status")).toMatchObject({
    owed: [{ sink: "splunk+http://127.0.0.1:9?index={project}", batches: 5 }],
    retention_seconds: 50 * 365 * 86_400,
    projects: [
      { failed: 0, pending_batches: 0 },
      { failed: 1, pending_batches: 1 },
    ],
  });
  expect((await run("erase list")).lines).toMatchObject([{ kind: "person", removed: 1 }]);

  // Folders take the place of the Splunk sink, and inherit what it was owed.
  const routed = tempFolder();
  const job = `--sink ${place.url} --sink ${routed}/{project} --state ${place.url} --route ${projects[0].id}=north --accept-changes`;
  expect(expectExit(await run(`sync ${job} --project ${projects[2].id}`), 2, "configuration").message).toContain(
    "pinned",
  );
  await complete(`failures retry ${job}`);
  expect(await complete(`reconcile --from 2025-02-01 --to 2025-05-01 ${job}`)).toMatchObject({
    delivered: 0,
    suppressed: 1,
  });
  expect(sandbox.detailCounts).toEqual(new Map([ids.failed, ids.unwritten].map((id) => [id, 1])));
  await expectHolds(
    place,
    summaries.filter(({ id }) => id !== ids.erased),
    [ids.changed],
  );
  expect(textsUnder(join(routed, "north", "events")).join("")).toContain(ids.changed);
  expect(await complete(`verify ${job}`)).toMatchObject({ checked: 7, owed: [] });
});

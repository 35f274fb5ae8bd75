import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { testClock } from "../support/job/clock.js";
import { expectExit, expectHolds, HOUR, loggedWarnings, openFeed } from "../support/job/feed.js";

const listOnly = (sandbox, projects) =>
  sandbox.beforeRequest(({ kind }) =>
    kind === "projects" ? { status: 200, body: { items: projects.map(({ id, name }) => ({ id, name })) } } : undefined,
  );

describe("the project list", () => {
  it("fails the run when it becomes empty, and the lag grows", async () => {
    const clock = testClock();
    const { sandbox, run, complete } = await openFeed({ events: 2, clock });
    await complete("sync");
    clock.advance(2 * HOUR);
    listOnly(sandbox, []);
    expect(await run("sync")).toMatchObject({
      code: 1,
      result: { status: "failed", message: expect.stringMatching(/project/) },
    });
    expectExit(await run("status --max-lag 1h"), 1, "lag");
  });

  it("is warned of by each run when it loses a project, whose lag counts until it is excluded", async () => {
    const clock = testClock();
    const { sandbox, run, complete } = await openFeed({ events: 2, clock });
    const [lost, kept] = sandbox.projects;
    await complete("sync");
    clock.advance(2 * HOUR);
    listOnly(sandbox, [kept]);
    for (let runs = 0; runs < 2; runs++) {
      expect((await complete("sync")).warnings).toEqual([expect.stringContaining(lost.name)]);
    }
    expectExit(await run("status --max-lag 1h"), 1, "lag");
    await complete(`status --max-lag 1h --exclude-project ${lost.id}`);
  });

  it.each(["id", "name"])("may lose a project that is excluded by %s, with a warning", async (field) => {
    const { sandbox, place, complete } = await openFeed({ events: 4 });
    const [deleted, kept] = sandbox.projects;
    const excluding = { BREACHPIPE_EXCLUDE_PROJECT: deleted[field] };
    await complete("sync", excluding);
    listOnly(sandbox, [kept]);
    sandbox.addEvent({ project: kept.id, date: Date.now() - HOUR });
    for (const delivered of [1, 0]) {
      const warnings = [expect.stringContaining(deleted[field])];
      expect(await complete("sync", excluding)).toMatchObject({ delivered, warnings });
    }
    await expectHolds(place, sandbox.summaries(kept.id));
  });

  it("must once have held a name that is excluded", async () => {
    const { run, complete } = await openFeed({ events: 0 });
    await complete("sync");
    const { code, result } = await run("sync --exclude-project Nobody");
    expect([code, result.message]).toEqual([2, expect.stringContaining("Nobody")]);
  });
});

describe("a setting that would hide findings", () => {
  it("is refused when it is a retention under a day, with the months that were meant", async () => {
    const { sandbox, place, run } = await openFeed({ events: 2 });
    const { code, result } = await run("sync --retention 13m");
    expect([code, result.message]).toEqual([2, expect.stringContaining("13mo")]);
    expect([sandbox.counts.total, await place.stateTexts()]).toEqual([0, []]);
  });

  it.each(["variable", "key"])("is warned of when it is an empty project %s, which selects all", async (source) => {
    const { sandbox, place, run } = await openFeed({ events: 2 });
    const config = join(sandbox.dir, "job.yaml");
    writeFileSync(config, "project: []\n");
    const sync = await (source === "key" ? run(`sync --config ${config}`) : run("sync", { BREACHPIPE_PROJECT: "" }));
    expectExit(sync, 0);
    expect(loggedWarnings(sync)).toMatch(/project/i);
    await expectHolds(place, sandbox.summaries());
  });

  it("is warned of by check when it is a --min-risk that drops ransomware posts", async () => {
    const { run } = await openFeed({ events: 0 });
    const check = await run("check --min-risk high");
    expectExit(check, 0);
    expect(loggedWarnings(check)).toMatch(/ransomware/i);
    expect(loggedWarnings(await run("check"))).toBe("");
  });
});

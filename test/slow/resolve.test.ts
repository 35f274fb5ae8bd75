import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { runCli, startCli } from "../support/cli.js";
import { sent } from "../support/requests.js";
import { testSandbox } from "../support/sandbox.js";

const ID = "6f1c2a9e-4b7d-4c1a-9e55-0d3b8a7f2c10";
const patch = (id, state = true) => `PATCH /v3/events/${id}/is_resolved {"is_resolved":${state}}`;
const patches = (ids, state = true) => ids.map((id) => patch(id, state)).sort();
const statuses = ({ lines }) => lines.map(({ status }) => status);

async function setup(events = 3, options = {}) {
  const sandbox = await testSandbox({ projects: 1, events, logRequests: true, ...options });
  const ids = sandbox.summaries().map(({ id }) => id);
  for (const id of ids) sandbox.changeEvent(id, { is_resolved: false });
  const { dir: cwd, env } = sandbox;
  return {
    sandbox,
    ids,
    start: (line) => startCli(line.split(" "), { env, cwd }),
    run: (line, input?) => runCli(line.split(" "), { env, cwd, input }),
    save: (name, content) => writeFileSync(join(cwd, name), content),
    resolved: () => sandbox.summaries().flatMap(({ id, is_resolved }) => (is_resolved ? [id] : [])),
  };
}

test.each(["openapi", "slugs"])("resolves and reopens each id once, in the dialect %s", async (dialect) => {
  const { sandbox, ids, run, resolved } = await setup(3, { dialect });
  const [a, b] = ids;
  const done = await run(`events resolve ${a} {${b.toUpperCase()}} ${a}`);
  expect([done.code, done.stdout]).toEqual([0, `${a}  resolved\n${b}  resolved\nTotal: 2 resolved.\n`]);
  expect([sent(sandbox).sort(), resolved()]).toEqual([patches([a, b]), [a, b]]);

  sandbox.resetCounts();
  expect(await run(`events reopen ${a} --json`)).toMatchObject({ code: 0, lines: [{ id: a, status: "reopened" }] });
  expect([sent(sandbox), resolved()]).toEqual([[patch(a, false)], [b]]);
});

test("a reply that shows the wrong state is a failure", async () => {
  const { ids, run } = await setup(1, { switches: { misreadResolve: true } });
  const { code, lines } = await run(`events reopen ${ids[0]} --json`);
  expect([code, lines]).toEqual([
    1,
    [{ id: ids[0], status: "failed", message: expect.stringContaining("as resolved") }],
  ]);
});

test("a bad row, a missing event and a failing one do not stop the rest", async () => {
  const { sandbox, ids, run, resolved } = await setup();
  sandbox.set({ failingEvents: [ids[1]], failingStatus: 500 });
  const input = [ids[0], "hunter2", ID, ids[1], ids[2]].join("\n");
  const result = await run("events resolve --file - --json --retries 1", input);
  expect(result.lines).toMatchObject([
    { line: 2, status: "invalid" },
    { id: ids[0], status: "resolved" },
    { id: ID, status: "failed", message: expect.stringContaining("404") },
    { id: ids[1], status: "failed", message: expect.stringContaining("500") },
    { id: ids[2], status: "resolved" },
  ]);
  expect([result.code, resolved(), sent(sandbox).sort()]).toEqual([1, [ids[0], ids[2]], patches([...ids, ID, ids[1]])]);
  expect(result.stdout + result.stderr).not.toContain("hunter2");
});

test("--dry-run shows the requests that a real run sends, and sends none", async () => {
  const { sandbox, ids, run } = await setup();
  const { code, stdout } = await run("events reopen --file - --dry-run", ids.join("\n"));
  expect([code, sent(sandbox)]).toEqual([0, []]);
  await run("events reopen --file - --concurrency 1", ids.join("\n"));
  expect(stdout).toBe(
    `${sent(sandbox)
      .map((line) => `Would send ${line}\n`)
      .join("")}Total: 3 would reopen.\n`,
  );
});

test("keeps --concurrency requests in flight, and waits out a 429", async () => {
  const { sandbox, ids, run, resolved } = await setup(30);
  // The first request goes alone. The next five are held until all of them are open.
  let release: () => void;
  const together = new Promise<void>((resolve) => (release = resolve));
  sandbox.beforeRequest(async () => {
    const number = sandbox.counts.resolve;
    if (number === 6) release();
    if (number > 1) await together;
    return number === 20 ? { status: 429, headers: { "retry-after": "1" } } : undefined;
  });
  const { code, lines } = await run("events resolve --file - --concurrency 5 --retries 0 --json", ids.join("\n"));
  expect([code, lines.map(({ id }) => id), resolved()]).toEqual([0, ids, ids]);
  expect(sandbox.counts).toMatchObject({ peakInFlight: 5, throttled: 1, total: 31 });
});

describe("a run that cannot go on says which items are left", () => {
  test("out of requests", async () => {
    const { ids, run, resolved } = await setup(4);
    const result = await run(`events resolve ${ids.join(" ")} --max-requests 2 --json`);
    expect([result.code, resolved()]).toEqual([69, ids.slice(0, 2)]);
    expect(statuses(result)).toEqual(["resolved", "resolved", "stopped", "stopped"]);
  });

  test("with refused credentials", async () => {
    const { sandbox, ids, run } = await setup(40);
    sandbox.beforeRequest(() => ({ status: 401 }));
    const result = await run("events resolve --file - --json", ids.join("\n"));
    expect([result.code, statuses(result)]).toEqual([2, ids.map(() => "stopped")]);
    expect(sandbox.requests.length).toBeLessThan(4);
  });

  test("at a signal", async () => {
    const { sandbox, ids, start } = await setup();
    const { child, done, waitFor } = start(`events resolve ${ids.join(" ")} --json`);
    sandbox.beforeRequest(async () => {
      child.kill("SIGTERM");
      await waitFor(/Stopping/);
    });
    const result = await done;
    expect([result.code, statuses(result)]).toEqual([75, ["resolved", "stopped", "stopped"]]);
  });
});

test("a closed pipe does not stop the changes", async () => {
  const { ids, start, resolved } = await setup(60);
  const { child, done } = start(`events resolve ${ids.join(" ")}`);
  child.stdout.destroy();
  const { code, stderr } = await done;
  expect(code).toBe(0);
  expect(JSON.parse(stderr)).toMatchObject({ level: "info", msg: expect.stringContaining("pass --deliver") });
  expect(resolved()).toEqual(ids);
});

describe("ids come from", () => {
  test.each(["events list --all --json", "events list --all", "backfill --sink - --state state"])(
    "`%s`",
    async (line) => {
      const { sandbox, ids, run } = await setup(line.endsWith("--all") ? 1005 : 24);
      const { stdout } = await run(`${line} --project ${sandbox.projects[0].id}`);
      sandbox.resetCounts();
      expect(await run("events resolve --file -", stdout)).toMatchObject({ code: 0 });
      expect(sent(sandbox).sort()).toEqual(patches(ids));
    },
  );

  test("a gzip object of the archive, and reconcile then brings the change into the sink", async () => {
    const { sandbox, ids, run } = await setup(12, { from: 1.7e12, to: 1.7e12 + 60_000 });
    const job = "--sink out --compression gzip --json";
    await run(`backfill ${job}`);
    const objects = readdirSync(join(sandbox.dir, "out"), { recursive: true }).filter((name) => name.endsWith(".gz"));
    sandbox.resetCounts();
    expect(await run(`events resolve --file out/${objects[0]}`)).toMatchObject({ code: 0 });
    expect(sent(sandbox).sort()).toEqual(patches(ids));

    expect((await run(`sync ${job}`)).result).toMatchObject({ delivered: 0 });
    expect((await run(`reconcile ${job}`)).result).toMatchObject({ delivered: 12, updated: 12 });
    const { lines } = await run("replay --source out --sink - --state copy");
    const revised = lines.filter(({ nordstellar }) => nordstellar.revision === 2 && nordstellar.is_resolved);
    expect(revised.map(({ event }) => event.id).sort()).toEqual(ids.toSorted());
  });

  test("a spreadsheet, once --column has settled which of two columns it is", async () => {
    const { sandbox, ids, run, save } = await setup(2);
    const rows = [
      "Closed in März",
      "",
      "Ticket;Note;Befund",
      ...ids.map((id) => `${ID};"a;\r\nb";{${id.toUpperCase()}}`),
      ";;",
    ];
    save("t.csv", Buffer.from(`\uFEFF${rows.join("\r\n")}`, "utf16le"));
    const asked = await run("events resolve --file t.csv");
    expect([asked.code, sent(sandbox)]).toEqual([2, []]);
    expect(asked.logs.at(-1)?.msg).toMatch(/"Ticket" \(column 1\), "Befund" \(column 3\).*--column/);
    expect(await run("events resolve --file t.csv --column befund")).toMatchObject({ code: 0 });
    expect(sent(sandbox).sort()).toEqual(patches(ids));
  });

  test("an empty pipe, which is no error", async () => {
    const { sandbox, run } = await setup();
    expect(await run("events resolve --file -")).toMatchObject({ code: 0, stdout: "Total: no ids.\n" });
    expect(sent(sandbox)).toEqual([]);
  });
});

test.each([
  ["events resolve", /as arguments, or a file/],
  [`events resolve ${ID} hunter2`, /Id 2 of 2 is not a GUID/],
  [`events reopen ${ID}/../x`, /not a GUID/],
  ["events resolve ids.csv", /follows --file/],
  [`events resolve ${ID} --file missing.csv`, /missing.csv does not exist/],
  ["events resolve --file .", /is a folder/],
  ["events resolve --file words.txt", /holds no event id/],
  ["events resolve --file empty.txt", /holds no event id/],
  ["events resolve --file /dev/zero", /more than 32 MiB/],
])("`%s` sends nothing and exits 2", async (line, message) => {
  const { sandbox, run, save } = await setup();
  save("words.txt", "hunter2\n123\n");
  save("empty.txt", "\n");
  const { code, stdout, stderr, logs } = await run(line);
  expect([code, stdout, logs.at(-1)?.msg, sent(sandbox)]).toEqual([2, "", expect.stringMatching(message), []]);
  expect(stderr).not.toContain("hunter2");
});

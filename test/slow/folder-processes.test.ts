import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { openSink, openStore } from "../../src/destinations/open.js";
import { collect, entryOf, freshFolder, signal, testConnection } from "../support/contracts/fixtures.js";

const built = (path) => JSON.stringify(new URL(`../../dist/${path}`, import.meta.url).href);

/** Runs `body` in another process, on the built back ends. `shell` is the command line around it. */
function run(location, body, shell = 'exec "$@"') {
  const script = `
    import { openSink, openStore } from ${built("destinations/open.js")};
    const location = ${JSON.stringify(location)};
    const entries = Array(2000).fill(${JSON.stringify(entryOf(1))});
    const { signal } = new AbortController();
    ${body}`;
  const args = ["-c", shell, "sh", process.execPath, "--input-type=module", "-e", script];
  const child = spawn("sh", args, { cwd: dirname(dirname(location.path)) });
  onTestFinished(() => void child.kill("SIGKILL"));
  return child;
}

it("processes that race on the folder store lose no update, and never share a version", async () => {
  const location = await freshFolder();
  const body = `
    const store = await openStore(location);
    for (let added = 0; added < 40; ) {
      const stored = await store.get("a/set");
      const items = JSON.parse(stored?.text ?? "[]");
      const item = process.pid + "-" + added;
      if (items.includes(item) || (await store.put("a/set", JSON.stringify([...items, item]), stored?.version))) added++;
    }`;
  const errors = await Promise.all(Array.from({ length: 5 }, () => text(run(location, body).stderr)));
  expect(errors.join("")).toBe("");
  const stored = await (await openStore(location, testConnection())).get("a/set");
  expect(new Set(JSON.parse(stored.text)).size).toBe(200);
  expect(stored.version).toBe("200");
});

it("a killed writer leaves only whole files, and the next run clears its temporary ones", async () => {
  const location = await freshFolder();
  const body = `
    const sink = await openSink(location);
    for (const lane of [1, 2, 3, 4]) (async () => {
      for (let n = 0; ; n++) console.log(await sink.create({ key: [process.pid, lane, n].join("/"), entries }, signal));
    })();`;
  for (let round = 0; round < 4; round++) {
    const child = run(location, body);
    await once(child.stdout, "data");
    child.kill("SIGKILL");
    await once(child, "exit");
  }
  const sink = await openSink(location, testConnection());
  const keys = await collect(sink.keys("", signal));
  expect(keys.length).toBeGreaterThanOrEqual(4);
  for (const key of keys) expect((await sink.read(key, signal)).entries.length).toBe(2000);
  await sink.check(signal);
  expect(await readdir(join(location.path, ".tmp"))).toEqual([]);
});

it.each([
  ["a folder", "(await openSink(location)).create", "", /file size limit/],
  ["standard output", '(await openSink({ kind: "stdout" })).write', "> out.ndjson", /no room/],
])("a write to %s that only partly fits is an error", async (_, write, redirect, message) => {
  const body = `await ${write}({ key: "a", entries }, signal).catch((error) => console.error(error.name, error.message));`;
  const stderr = await text(run(await freshFolder(), body, `ulimit -f 64; exec "$@" ${redirect}`).stderr);
  expect(stderr).toMatch(/^SinkError /);
  expect(stderr).toMatch(message);
});

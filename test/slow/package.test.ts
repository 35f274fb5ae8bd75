import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { beforeAll, expect, test } from "vitest";
import { runCli, tempFolder } from "../support/cli.js";
import { codeBlock } from "../support/code-block.js";
import { testSandbox } from "../support/sandbox.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const exec = promisify(execFile);
const app = tempFolder();
const installed = join(app, "node_modules", "breachpipe");

/** Unpacks the tarball into a project that has the declared dependencies and nothing else, without a registry. */
beforeAll(async () => {
  const { scripts, ...manifest } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  // Packed from a copy without scripts: `prepare` would rebuild dist/ under the tests that are running it.
  const copy = tempFolder();
  writeFileSync(join(copy, "package.json"), JSON.stringify(manifest));
  for (const name of manifest.files.filter((name) => existsSync(join(ROOT, name)))) {
    cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  }
  const { stdout } = await exec("npm", ["pack", "--silent", "--offline", "--no-update-notifier"], { cwd: copy });
  await exec("tar", ["-xzf", stdout.trim()], { cwd: copy });
  for (const name of [...Object.keys(manifest.dependencies), "@types/node"]) {
    const link = join(app, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(ROOT, "node_modules", name), link);
  }
  renameSync(join(copy, "package"), installed);
  writeFileSync(join(app, "package.json"), '{"type": "module"}');
});

function compile(name, source, ...flags) {
  writeFileSync(join(app, name), source);
  const options = ["--strict", "--module", "nodenext", "--target", "es2022", "--types", "node", ...flags];
  const compiling = exec(join(ROOT, "node_modules", ".bin", "tsc"), [...options, name], { cwd: app });
  return compiling.catch((error) => Promise.reject(new Error(error.stdout + error.stderr)));
}

test("the manual's example compiles and runs, and a second run delivers nothing", async () => {
  const sandbox = await testSandbox({ events: 24, from: Date.now() - 86_400_000, marker: "MARKER" });
  await compile("example.ts", codeBlock("library.md", "ts"));
  const example = () => exec(process.execPath, ["example.js"], { cwd: app, env: sandbox.env });

  const { stdout, stderr } = await example();
  const projects = sandbox.projects.map(({ name }) => expect.stringMatching(`^${name}: \\w`));
  expect([stdout.trimEnd().split("\n"), stderr]).toEqual([["Delivered 24", ...projects], ""]);
  expect((await example()).stdout).toMatch(/^Delivered 0\n/);

  const ids = sandbox.summaries().map(({ id }) => id);
  expect(readFileSync(join(app, "titles.txt"), "utf8").match(/^\S+/gm)?.sort()).toEqual(ids.sort());
  const archive = await runCli(["replay", "--source", join(app, "findings"), "--sink", "-", "--state", "state"]);
  expect(archive.lines.map(({ event }) => event.id).sort()).toEqual(ids);
  expect(archive.stdout).not.toContain("MARKER");
});

test("its types refuse a misuse, take pino, and reach no inner module", async () => {
  const source = `
    import { pino } from "pino";
    import { createClient, sync } from "breachpipe";
    const client = createClient({ baseUrl: "", auth: { apiKey: "" }, logger: pino() });
    // @ts-expect-error
    await sync({ client, sinks: [{ name: "no write" }] });
    // @ts-expect-error
    client.usage();`;
  const { stdout } = await compile("types.ts", source, "--noEmit", "--listFiles", "--skipLibCheck");
  const reached = stdout.split("\n").filter((path) => path.startsWith(installed));
  const surface = ["errors", "index", "library/client", "library/job", "library/normalizer", "library/types"];
  expect(reached.sort()).toEqual(surface.map((name) => join(installed, "dist", `${name}.d.ts`)));
});

test("no inner module can be imported", async () => {
  const script = 'await import("breachpipe/dist/api/client.js")';
  const running = exec(process.execPath, ["--input-type=module", "--eval", script], { cwd: app });
  await expect(running).rejects.toThrow("ERR_PACKAGE_PATH_NOT_EXPORTED");
});

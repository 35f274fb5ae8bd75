import { execFileSync } from "node:child_process";
import { linkSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { HttpResponse, http } from "msw";
import { describe, expect, it, onTestFinished } from "vitest";
import { runCli, startCli, tempFolder } from "../support/cli.js";
import { valuesOf } from "../support/metrics.js";
import { testSandbox } from "../support/sandbox.js";
import { serveScripted } from "../support/scripted.js";

const SYNC = ["sync", "--sink", "findings", "--json"];
const warnings = ({ logs }) => logs.filter(({ level }) => level === "warn").map(({ msg }) => msg);
const read = ({ cwd }, name) => readFileSync(join(cwd, name), "utf8");

async function gateway(answer) {
  const server = await serveScripted([http.all("*", answer)]);
  onTestFinished(() => server.close());
  return server;
}

describe("metrics", () => {
  it("replace the file without writing into it, after a killed run's lock too", async () => {
    const { env } = await testSandbox();
    const cwd = tempFolder();
    writeFileSync(join(cwd, "m.prom"), "breachpipe_state_read{torn", { mode: 0o600 });
    writeFileSync(join(cwd, "m.prom.lock"), "");
    linkSync(join(cwd, "m.prom"), join(cwd, "held-by-a-reader"));
    const run = await runCli([...SYNC, "--metrics-file", "m.prom"], { env, cwd });
    expect(valuesOf(read(run, "m.prom"), "documents_delivered_total")).toEqual([120]);
    expect(read(run, "m.prom")).not.toContain("torn");
    expect(read(run, "held-by-a-reader")).toBe("breachpipe_state_read{torn");
    expect(statSync(join(cwd, "m.prom")).mode & 0o777).toBe(0o644);
    expect(readdirSync(cwd).sort()).toEqual(["findings", "held-by-a-reader", "m.prom"]);
  });

  it("take the last success from the state when the earlier ones are gone", async () => {
    const { env } = await testSandbox();
    const { cwd } = await runCli(SYNC, { env });
    const [{ succeeded_at }] = (await runCli(["status", ...SYNC.slice(1)], { cwd })).result.last_runs;
    const run = await runCli([...SYNC, "--metrics-file", "m.prom"], { env: { ...env, BREACHPIPE_TOKEN: "no" }, cwd });
    expect(valuesOf(read(run, "m.prom"), "last_success_timestamp_seconds")).toEqual([Date.parse(succeeded_at) / 1000]);
  });

  it.each([
    ["refuses the login", () => new HttpResponse("MARKER", { status: 401 }), "absent/m.prom", /PUSHGATEWAY_USER/],
    ["redirects", () => HttpResponse.redirect("http://127.0.0.1:1/MARKER", 307), "folder", /answered 307/],
    ["never answers", () => new Promise(() => {}), "pipe", /timed out/],
  ])("cost only warnings when the gateway %s and the file cannot be written", async (_, answer, file, why) => {
    const [{ env }, { url }] = await Promise.all([testSandbox(), gateway(answer)]);
    const cwd = tempFolder();
    mkdirSync(join(cwd, "folder"));
    execFileSync("mkfifo", [join(cwd, "pipe")]);
    const run = await runCli([...SYNC, "--pushgateway", url, "--metrics-file", file], { env, cwd });
    expect(run).toMatchObject({ code: 0, result: { status: "complete", delivered: 120 } });
    expect(warnings(run).sort()).toEqual([expect.stringMatching(why), expect.stringContaining(`written to ${file}`)]);
    expect(run.stderr).not.toContain("MARKER");
    expect(run.logs.at(-1)).toMatchObject({ delivered: 120 });
  });

  it("go to the gateway with its own login, and not the API's", async () => {
    const logins = [];
    const { url } = await gateway(({ request }) => {
      logins.push(request.headers.get("authorization"));
      return new HttpResponse();
    });
    const { env } = await testSandbox({ events: 0 });
    const login = { BREACHPIPE_PUSHGATEWAY_USER: "feed", BREACHPIPE_PUSHGATEWAY_PASSWORD: "pass:word" };
    for (const more of [{}, login]) await runCli([...SYNC, "--pushgateway", url], { env: { ...env, ...more } });
    expect(logins).toEqual([null, `Basic ${btoa("feed:pass:word")}`]);
  });

  it.each([
    ["--pushgateway", "127.0.0.1:9091", "starts with http://"],
    ["--pushgateway", "http://me:MARKER@127.0.0.1:9091", "BREACHPIPE_PUSHGATEWAY_PASSWORD"],
    ["--pushgateway", "http://127.0.0.1:9091/metrics/job/mine", "--metrics-feed"],
    ["--metrics-feed", 'a"b', "letters, digits"],
  ])("refuse %s %s before any request", async (flag, value, remedy) => {
    const sandbox = await testSandbox({ logRequests: true });
    const run = await runCli([...SYNC, flag, value], { env: sandbox.env });
    expect(run).toMatchObject({ code: 2, result: { message: expect.stringContaining(remedy) } });
    expect(run.stdout + run.stderr).not.toContain("MARKER");
    expect(sandbox.requests).toEqual([]);
  });

  it("load prom-client only when asked for", async () => {
    const sandbox = await testSandbox({ events: 0 });
    const probe = join(sandbox.dir, "probe.cjs");
    writeFileSync(probe, 'process.on("exit", () => console.error(Object.keys(require.cache).join()))');
    const env = { ...sandbox.env, NODE_OPTIONS: `--require ${probe}` };
    expect((await runCli(SYNC, { env })).stderr).not.toContain("prom-client");
    expect((await runCli([...SYNC, "--metrics-file", "m.prom"], { env })).stderr).toContain("prom-client");
  });
});

describe("--termination-log", () => {
  const LOG = { BREACHPIPE_TERMINATION_LOG: "ended" };

  it.each([
    [["sync", "--snik", "x"], /^failed \(usage\): Unknown flag.*Did you mean --sink/],
    [["snyc"], /^failed \(usage\): Unknown command.*Did you mean sync/],
    [["sync", "--config", "absent.yaml"], /^failed \(\w+\): .*absent\.yaml/],
    [["sync", "--token", "MARKER"], /^failed \(usage\): .*Set BREACHPIPE_TOKEN/],
    [["sync", "--sink", "splunk+https://me:MARKER@127.0.0.1:1"], /^failed \(usage\): .*Take them out/],
  ])("gives the cause and the remedy for %j, and no secret", async (args, message) => {
    const run = await runCli(args, { env: LOG });
    expect(run.code).toBe(2);
    expect(read(run, "ended")).toMatch(message);
    expect(read(run, "ended")).not.toContain("MARKER");
  });

  it("says how each run ended, in the same file", async () => {
    const sandbox = await testSandbox();
    const cwd = tempFolder();
    writeFileSync(join(cwd, "mounted"), "");
    linkSync(join(cwd, "mounted"), join(cwd, "ended"));
    const ending = async (env = {}) =>
      read(await runCli(SYNC, { env: { ...sandbox.env, ...LOG, ...env }, cwd }), "mounted");

    const refused = await ending({ BREACHPIPE_TOKEN: "MARKER" });
    expect(refused).toMatch(/^failed \(credentials\): .*BREACHPIPE_TOKEN/);
    expect(refused).not.toContain("MARKER");
    sandbox.set({ quota: { limit: 20 } });
    expect(await ending()).toMatch(/^incomplete \(quota\): .*\d{4}-\d\d-01T/);
    sandbox.set({ quota: null });
    expect(await ending()).toBe("complete\n");
  });

  it("is written after SIGTERM, as are the metrics", async () => {
    const sandbox = await testSandbox({ switches: { latencyMs: 50 } });
    const running = startCli([...SYNC, "--metrics-file", "m.prom"], { env: { ...sandbox.env, ...LOG } });
    sandbox.beforeRequest(async ({ kind }) => {
      if (kind !== "detail") return;
      if (!running.child.killed) running.child.kill("SIGTERM");
      await running.waitFor(/Stopping/);
    });
    const run = await running.done;
    expect(run.code).toBe(75);
    expect(read(run, "ended")).toMatch(/^incomplete \(signal\): .*Run it again/);
    expect(valuesOf(read(run, "m.prom"), "last_run_info", { reason: "signal" })).toEqual([1]);
    expect(valuesOf(read(run, "m.prom"), "state_read")).toEqual([1]);
  });

  it.each(["absent/ended", "pipe"])("costs only a warning when %s cannot be written", async (path) => {
    const { env, dir } = await testSandbox();
    execFileSync("mkfifo", [join(dir, "pipe")]);
    const run = await runCli([...SYNC, "--termination-log", path], { env, cwd: dir });
    expect(run).toMatchObject({ code: 0, result: { delivered: 120 } });
    expect(warnings(run)).toEqual([expect.stringContaining("--termination-log")]);
  });
});

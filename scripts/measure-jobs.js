// Measures the commands of jobs/ against the sandbox, for docs/deployment.md. Build first.
//
//   node scripts/measure-jobs.js              the requests that they cost when nothing is new
//   node scripts/measure-jobs.js --sink ...   their memory and CPU with these flags; the sinks must be empty
import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { parse } from "yaml";
import { startSandbox } from "../dist/sandbox/sandbox.js";

const BIN = fileURLToPath(new URL("../dist/cli/bin.js", import.meta.url));
const PROBE = 'data:text/javascript,process.on("exit", () => console.log(JSON.stringify(process.resourceUsage())))';
const MONTH_MS = 30 * 86_400_000;

function argumentsOf(job, shard) {
  const { spec } = parse(readFileSync(new URL(`../jobs/base/${job}.yaml`, import.meta.url), "utf8"));
  return spec.jobTemplate.spec.template.spec.containers[0].args.map((arg) => arg.replace(/\$\(\w+\)/, shard));
}

/** Serves two years of history, and hands `use` a function that runs a job against it. */
async function withHistory({ projects, eventsPerMonth }, flags, use) {
  const history = { projects, events: 24 * eventsPerMonth, from: Date.now() - 24 * MONTH_MS };
  const sandbox = await startSandbox({ ...history, countDetails: false });
  const cwd = mkdtempSync(join(tmpdir(), "breachpipe-"));
  writeFileSync(join(cwd, "ca.pem"), sandbox.ca);
  const own = Object.entries(process.env).filter(([name]) => !/^BREACHPIPE_(?!ELASTIC|SPLUNK)/.test(name));
  const env = { ...Object.fromEntries(own), BREACHPIPE_TOKEN: sandbox.token };
  const common = [...flags, "--base-url", sandbox.url, "--ca-file=ca.pem", "--metrics-file=metrics.prom", "--json"];

  async function run(job, { latencyMs = 0, shard = 0 } = {}) {
    sandbox.set({ latencyMs });
    const args = ["--import", PROBE, BIN, ...argumentsOf(job, shard), ...common];
    const { stdout } = await promisify(execFile)(process.execPath, args, { cwd, env });
    const [{ delivered, requests, duration_ms }, usage] = stdout.trim().split("\n").map(JSON.parse);
    return {
      delivered,
      requests,
      seconds: Math.round(duration_ms / 100) / 10,
      cpuSeconds: Math.round((usage.userCPUTime + usage.systemCPUTime) / 1e5) / 10,
      peakMiB: Math.round(usage.maxRSS / 1024),
    };
  }

  try {
    return await use(run);
  } finally {
    await sandbox.close();
    rmSync(cwd, { recursive: true });
  }
}

async function requestsFor(size) {
  return withHistory(size, ["--sink=findings"], async (run) => {
    for (const shard of [0, 1, 2, 3]) await run("backfill", { shard });
    await run("sync");
    const requests = {};
    for (const job of ["sync", "reconcile", "reconcile-all"]) requests[job] = (await run(job)).requests;
    return { ...size, ...requests };
  });
}

async function resources(run) {
  const distant = { latencyMs: 50 };
  return {
    "first sync": await run("sync", distant),
    "idle sync": await run("sync", distant),
    "backfill shard": await run("backfill", distant),
    "backfill shard, no latency": await run("backfill", { shard: 1 }),
    "first reconcile": await run("reconcile", distant),
    "idle reconcile": await run("reconcile", distant),
  };
}

const flags = process.argv.slice(2);
if (flags.length > 0) console.table(await withHistory({ projects: 10, eventsPerMonth: 2000 }, flags, resources));
else {
  const rows = [];
  for (const projects of [1, 10]) {
    for (const eventsPerMonth of [50, 500]) rows.push(await requestsFor({ projects, eventsPerMonth }));
  }
  console.table(rows);
}

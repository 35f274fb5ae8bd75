import { readFile, realpath, rm, stat, writeFile } from "node:fs/promises";
import { setTimeout } from "node:timers/promises";
import { BreachpipeError, errorCode } from "../errors.js";
import { replaceFile, unlessMissing } from "../files.js";
import { type Measurements, render, replacesAll } from "./render.js";

// The collector is another user.
const FILE_MODE = 0o644;
const MAX_FILE_BYTES = 64 << 20;
const LOCK_POLL_MS = 25;
// A lock is held for milliseconds, so one that stays for this many polls was left by a killed process.
const LOCK_POLLS = 200;

const unwritable = (place: string, why: string): BreachpipeError =>
  new BreachpipeError("metrics", `The metrics were not written to ${place}: ${why}.`);

/** Replaces the file in one step, and keeps the series of other feeds, commands and shards in it. */
export async function writeMetricsFile(place: string, measurements: Measurements): Promise<void> {
  const text = await render(measurements);
  try {
    const path = (await unlessMissing(realpath(place))) ?? place;
    const found = await unlessMissing(stat(path));
    // A rename would put a plain file in the place of a device or a pipe.
    if (found && (!found.isFile() || found.size > MAX_FILE_BYTES)) {
      throw unwritable(place, "it is not a file of metrics. Give --metrics-file a name such as breachpipe.prom");
    }
    await locked(`${path}.lock`, async () => {
      const earlier = await unlessMissing(readFile(path, "utf8"));
      await replaceFile(path, merge(earlier ?? "", text, replacesAll(measurements)), { mode: FILE_MODE });
    });
  } catch (error) {
    const code = errorCode(error);
    throw code ? unwritable(place, `${code}. Check that its folder exists, has room and may be written to`) : error;
  }
}

/** Runs that end together take turns, or each would drop the other's series. */
async function locked(lock: string, work: () => Promise<void>): Promise<void> {
  for (let polls = 1; ; polls++) {
    try {
      await writeFile(lock, "", { flag: "wx" });
      break;
    } catch (error) {
      if (errorCode(error) !== "EEXIST") throw error;
    }
    await (polls % LOCK_POLLS === 0 ? rm(lock, { force: true }) : setTimeout(LOCK_POLL_MS));
  }
  await work().finally(() => rm(lock, { force: true }));
}

interface MetricLines {
  /** Its HELP and TYPE lines. */
  header: string[];
  series: string[];
}

const NAME = /^(?:# (?:HELP|TYPE) )?(breachpipe_\w+)[ {]/;
// A quote inside a label's value is escaped, so no project's name can pass for this.
const GROUP = /[{,](feed="[^"]*",command="[^"]*"(?:,shard="[^"]*")?)\} [\d.e+-]+$/;

const groupOf = (line: string): string | undefined => GROUP.exec(line)?.[1];

/** Reads what `render` writes, and passes over any other line. */
function parse(text: string): Map<string, MetricLines> {
  const metrics = new Map<string, MetricLines>();
  for (const line of text.split(/\r?\n/)) {
    const name = NAME.exec(line)?.[1];
    if (!name) continue;
    const metric = metrics.get(name) ?? { header: [], series: [] };
    metrics.set(name, metric);
    if (line.startsWith("#")) metric.header.push(line);
    else if (groupOf(line)) metric.series.push(line);
  }
  return metrics;
}

/**
 * Puts one group's metrics among the earlier ones, as a Pushgateway does. Other groups stay. So do this group's
 * metrics that have no value now, unless `replaceAll` is set.
 */
function merge(earlier: string, latest: string, replaceAll: boolean): string {
  const group = latest.split("\n").map(groupOf).find(Boolean);
  const metrics = parse(latest);
  for (const [name, { header, series }] of parse(earlier)) {
    const metric = metrics.get(name);
    const kept = metric || replaceAll ? series.filter((line) => groupOf(line) !== group) : series;
    if (kept.length === 0) continue;
    metrics.set(name, { header: metric?.header ?? header, series: [...kept, ...(metric?.series ?? [])] });
  }
  return [...metrics.values()].map(({ header, series }) => `${[...header, ...series].join("\n")}\n`).join("\n");
}

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const GOAL_MB = 300;

/** A finding in the folder that is about a person. */
function aboutSomeone(sink) {
  const folder = join(sink, "events");
  const name = readdirSync(folder, { recursive: true }).find((each) => each.endsWith(".ndjson"));
  const lines = readFileSync(join(folder, name), "utf8").trimEnd().split("\n");
  return lines.map((line) => JSON.parse(line)).find(({ nordstellar }) => nordstellar.asset?.type === "EMAIL");
}

/** Erases a person, and then their project, from a folder that a backfill has loaded with this many findings. */
export async function erasures(run, sink, findings) {
  const { nordstellar, organization } = aboutSomeone(sink);
  const rows = [];
  for (const [kind, value] of Object.entries({ person: nordstellar.asset.value, project: organization.id })) {
    const { removed, redacted, peakMb, seconds } = await run(["erase", kind, value, "--yes", "--sink", sink]);
    if (removed === 0) throw new Error(`erase ${kind} removed nothing`);
    const [all, touched] = [findings, removed + redacted].map((count) => count.toLocaleString("en"));
    rows.push({
      title: `Peak memory of \`erase ${kind}\`, ${all} findings in a folder`,
      goal: `${GOAL_MB} MB`,
      result: `${Math.round(peakMb)} MB, ${Math.round(seconds)} s, ${touched} findings erased`,
      met: peakMb <= GOAL_MB,
    });
  }
  return rows;
}

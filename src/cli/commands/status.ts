import { type ProjectStatus, type Span, type Status, status } from "../../operations/status.js";
import type { Outcome } from "../../result.js";
import type { Run } from "../commands.js";
import { withStateJob } from "../open.js";
import { count, duration, minute } from "../terminal/format.js";
import { print, printJson } from "../terminal/output.js";
import { describeQuota } from "../terminal/summary.js";
import { table } from "../terminal/table.js";
import { plain } from "../terminal/text.js";
import { LEGEND, startOf, timeline } from "../terminal/timeline.js";

const MAX_SPANS = 5;

export const run: Run = async (context) => {
  const { maxLag, json } = context.settings;
  const report = await withStateJob(context, status);
  const outcome = maxLag === undefined ? { status: "complete" as const } : judgeLag(report, maxLag);
  await (json ? printJson({ ...outcome, ...report }) : print(describe(report, context.now)));
  return outcome;
};

function judgeLag({ projects }: Status, maxLagMs: number): Outcome {
  const fail = (message: string): Outcome => ({ status: "failed", reason: "lag", message });
  if (!projects.some((project) => project.synced_at)) return fail("Nothing was ever synced. Run: breachpipe sync");
  const late = projects.filter(({ lag_seconds = 0 }) => lag_seconds * 1000 > maxLagMs);
  if (late.length === 0) return { status: "complete" };
  const worst = Math.max(...late.map(({ lag_seconds = 0 }) => lag_seconds * 1000));
  return fail(
    `The lag of ${count(late.length, "project")} is over --max-lag, up to ${duration(worst)}. Check that sync runs, and how its last run ended.`,
  );
}

function describe(report: Status, now: number): string {
  const { state, projects, last_runs: runs, quota, retention_seconds: retention } = report;
  if (!report.exists) {
    return plain(
      `There is no state at ${state} yet. Run breachpipe sync, or pass the --sink or --state that your runs use.`,
    );
  }
  const start = startOf(projects, now);
  const kept = retention ? `, with a retention of ${duration(retention * 1000)}` : "";
  const sections = [
    `State: ${plain(state)}${kept}. Times are UTC.\nTimelines run from ${minute(start)} to now: ${LEGEND}`,
    ...projects.map((project) => describeProject(project, timeline(project, start, now))),
  ];
  if (runs.length > 0) {
    const rows = runs.map(({ command, ended_at, status, reason, delivered, failed, requests }) => [
      command,
      minute(ended_at),
      reason ? `${status} (${reason})` : status,
      delivered,
      failed,
      requests,
    ]);
    const messages = runs.flatMap(({ command, message }) => (message ? plain(`${command}: ${message}`) : []));
    sections.push(
      [table(["last run", "ended", "status", "delivered", "failed", "requests"], rows), ...messages].join("\n"),
    );
  }
  if (quota) sections.push(describeQuota(quota));
  return sections.join("\n\n");
}

function describeProject(project: ProjectStatus, bar: string): string {
  const { id, name, events, synced_at, lag_seconds, failed, parked, pending_batches, covered, gaps, error } = project;
  const lag = lag_seconds === undefined ? "" : `, lag ${duration(lag_seconds * 1000)}`;
  const queue = `${failed} failed, ${parked} parked, ${pending_batches} pending ${pending_batches === 1 ? "batch" : "batches"}`;
  const rows = [
    ["Covered", covered.length > 0 && describeSpans(covered)],
    ["Gaps", gaps.length > 0 && `${describeSpans(gaps)}. Fill them with: breachpipe backfill --from ${gaps[0]?.from}`],
    ["Synced", `${synced_at ? minute(synced_at) : "never"}${lag}`],
    ["Queue", failed + parked + pending_batches > 0 ? queue : "empty"],
    ["Error", error],
  ] as const;
  const lines = rows.flatMap(([label, text]) => (text ? `  ${label.padEnd(8)} ${text}` : []));
  return [`${name} (${id})`, `  ${bar}  ${count(events, "event")}`, ...lines].map(plain).join("\n");
}

function describeSpans(spans: Span[]): string {
  const shown = spans.slice(0, MAX_SPANS).map(({ from, to }) => `${minute(from)} to ${minute(to)}`);
  return shown.join(", ") + (spans.length > MAX_SPANS ? ` and ${spans.length - MAX_SPANS} more (see --json)` : "");
}

import { quoted } from "../../config/suggest.js";
import { UsageError } from "../../errors.js";
import { dropFailures, type Failure, listFailures, retryFailures } from "../../operations/failures.js";
import type { StateJob } from "../../pipeline/job.js";
import type { Outcome } from "../../result.js";
import type { Run } from "../commands.js";
import { withJob, withStateJob } from "../open.js";
import { count, minute } from "../terminal/format.js";
import { print, printJson } from "../terminal/output.js";
import { type Cell, table } from "../terminal/table.js";

export const list: Run = (context) =>
  withStateJob(context, async (job) => {
    const { json } = context.settings;
    const rows: Cell[][] = [];
    for await (const failure of listFailures(job)) {
      context.stop.signal.throwIfAborted();
      if (!json) rows.push(toRow(failure));
      else if (!(await printJson(failure))) break;
    }
    const head = ["id", "type", "month", "attempts", "next try", "reason"];
    if (!json) await print(rows.length > 0 ? table(head, rows) : "The failure queue is empty.");
    return { status: "complete" };
  });

function toRow({ id, type, month, status, attempts, retry_at, reason }: Failure): Cell[] {
  const next = retry_at ? `${minute(retry_at)} UTC` : "next run";
  return [id, type, month, attempts, status === "parked" ? "parked" : next, reason];
}

export const retry: Run = (context) =>
  withJob(context, async (job) => {
    const unknown = await findUnknown(job, context.args);
    const result = await retryFailures(job, context.args);
    return result.status === "complete" ? { ...result, ...unknown } : result;
  });

export const drop: Run = async (context) => {
  const { args, settings } = context;
  if (args.length === 0 && !settings.all) {
    throw new UsageError("Name the items to drop, or pass --all. See them with: breachpipe failures list", "usage");
  }
  return withStateJob(context, async (job) => {
    const outcome = await findUnknown(job, args);
    const dropped = await dropFailures(job, args);
    const done = `${settings.dryRun ? "Would drop" : "Dropped"} ${count(dropped.length, "item")}.`;
    await (settings.json ? printJson({ ...outcome, dropped, dry_run: settings.dryRun || undefined }) : print(done));
    return outcome;
  });
};

/** A mistyped id does not stop the rest, but must not pass for done. */
async function findUnknown(job: StateJob, ids: string[]): Promise<Outcome> {
  const unknown = new Set(ids.map((id) => id.toLowerCase()));
  if (unknown.size > 0) for await (const { id } of listFailures(job)) unknown.delete(id);
  const [first] = unknown;
  if (first === undefined) return { status: "complete" };
  const others = unknown.size > 1 ? `, and neither are ${unknown.size - 1} more` : "";
  const message = `The id${quoted(first)} is not in the queue${others}. See it with: breachpipe failures list`;
  return { status: "failed", reason: "not_found", message };
}

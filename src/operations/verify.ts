import type { Source } from "../api/source.js";
import { isArchive } from "../destinations/sink.js";
import { UsageError } from "../errors.js";
import type { Range, SinkJob } from "../pipeline/job.js";
import { checkDestinations, compareSettings, retentionFloor } from "../pipeline/open.js";
import { type Outcome, outcomeOf } from "../result.js";
import { childOf } from "../signals.js";
import type { Partition } from "../state/partition.js";
import type { Row } from "../state/row.js";
import { type Audit, auditAll, type Difference } from "./audit.js";
import { DIFFERENCES, type Mismatch } from "./compare.js";
import { openExisting } from "./offline.js";
import { redeliver, repairFromArchives } from "./repair.js";

const MAX_NAMED = 1000;
const MAX_REDELIVERED_AT_ONCE = 100_000;

/** After `--repair`, the counts are of what is still wrong. */
export interface VerifyResult extends Outcome, Record<Mismatch["kind"], number> {
  /** Delivered events that were looked for. */
  checked: number;
  repaired: number;
  requests: number;
  /** The sinks that cannot be read back, and so were not checked. */
  unreadable: string[];
  /** The first thousand. The log names all of them. */
  differences: Difference[];
}

/** Without a source, a repair copies from the archives only. */
export type VerifyJob = SinkJob & { source?: Source };

/** Reads the sinks back and compares them with the ledger. */
export async function verify(job: VerifyJob, options: Range & { repair?: boolean } = {}): Promise<VerifyResult> {
  const unreadable = job.sinks.filter((sink) => !isArchive(sink) && !sink.lookup).map(({ name }) => name);
  const result: VerifyResult = { status: "complete", ...nothingFound(), repaired: 0, requests: 0, unreadable };
  const stop = childOf(job.signal);
  try {
    if (unreadable.length === job.sinks.length) {
      throw new UsageError(
        `${unreadable.join(" and ")} cannot be read back, so there is nothing to verify. Add a folder or S3 sink as an archive.`,
      );
    }
    const offline = await openExisting(job);
    const { log, clock } = offline.state;
    for (const sink of unreadable) log.warn({ sink }, "This sink cannot be read back, so it is not verified.");
    const audit: Audit = {
      ...offline,
      job,
      signal: stop.signal,
      range: {
        from: Math.max(options.from ?? 0, retentionFloor(job, offline.root, clock.now())),
        to: options.to ?? Infinity,
      },
      onChecked: (count) => {
        result.checked += count;
      },
      onDifference: (difference) => {
        result[difference.kind]++;
        if (result.differences.length < MAX_NAMED) result.differences.push(difference);
        log.warn({ ...difference }, `Difference: ${difference.kind}`);
      },
    };
    const failure = options.repair && !job.dryRun ? await repair(job, audit, result) : await auditAll(audit);
    return { ...result, ...(failure ?? verdict(result, job, options.repair)) };
  } catch (error) {
    return { ...result, ...outcomeOf(error) };
  } finally {
    stop.abort();
  }
}

/** Mends, then audits again. Gives the outcome of a redelivery that did not get through. */
async function repair(job: VerifyJob, audit: Audit, result: VerifyResult): Promise<Outcome | undefined> {
  await compareSettings(job);
  await checkDestinations(job, audit.signal);
  let wanted: { partition: Partition; rows: Row[] }[] = [];
  let failure: Outcome | undefined;
  const flush = async (): Promise<void> => {
    if (job.source && wanted.length > 0 && !failure) {
      const { status, reason, message, retry_at, requests } = await redeliver({ ...job, source: job.source }, wanted);
      result.requests += requests;
      if (status !== "complete") failure = { status, reason, message, retry_at };
    }
    wanted = [];
  };
  await auditAll(audit, async (partition, lacking) => {
    const rows = await repairFromArchives(job, audit.state, partition, lacking, audit.signal);
    if (rows.length > 0) wanted.push({ partition, rows });
    if (wanted.reduce((count, { rows }) => count + rows.length, 0) >= MAX_REDELIVERED_AT_ONCE) await flush();
  });
  await flush();
  const lacked = result.missing + result.stale;
  if (lacked === 0) return undefined;
  Object.assign(result, nothingFound());
  await auditAll(audit);
  result.repaired = Math.max(0, lacked - result.missing - result.stale);
  return failure;
}

function nothingFound(): Pick<VerifyResult, "checked" | "differences" | Mismatch["kind"]> {
  return { checked: 0, missing: 0, stale: 0, doubled: 0, unrecorded: 0, damaged: 0, differences: [] };
}

function verdict(result: VerifyResult, job: VerifyJob, repaired = false): Outcome {
  const kinds = DIFFERENCES.filter((kind) => result[kind] > 0);
  if (kinds.length === 0) return { status: "complete" };
  const afterRepair = job.source
    ? "No archive has those documents, and the service no longer delivers them."
    : "No archive has those documents. Give --base-url and a token to fetch them again.";
  const lacking = repaired ? afterRepair : "Run verify --repair, or keep off expired data with --from.";
  const remedies = {
    missing: lacking,
    stale: lacking,
    doubled: "Objects are never rewritten: remove the copy by hand.",
    unrecorded: "The ledger is behind the archive: run replay with the archive as --source.",
    damaged: "Restore the damaged objects, or move them away.",
  };
  const counts = kinds.map((kind) => `${result[kind]} ${kind}`).join(", ");
  const message = `The sinks differ from the ledger: ${counts}. ${[...new Set(kinds.map((kind) => remedies[kind]))].join(" ")}`;
  return { status: "failed", reason: "difference", message };
}

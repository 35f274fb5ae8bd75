import type { Source } from "../api/source.js";
import { isArchive } from "../destinations/sink.js";
import { UsageError } from "../errors.js";
import type { Range, SinkJob } from "../partition/job.js";
import { learnFromNotes } from "../partition/notes.js";
import { compareSettings, retentionFloor } from "../partition/settings.js";
import { isRoutedSink } from "../partition/sinks.js";
import { type Outcome, outcomeOf } from "../result.js";
import { childOf } from "../signals.js";
import { storedRoot } from "../state/settings.js";
import { type Audit, auditAll, type Compared, DIFFERENCES, type Difference } from "./audit.js";
import { openExisting, writingOf } from "./offline.js";
import { redeliver, repairFromArchives, type Wanted } from "./repair.js";
import { type Debt, health } from "./status.js";

const MAX_NAMED = 1000;
const MAX_REDELIVERED_AT_ONCE = 100_000;

interface Findings extends Record<Difference["kind"], number> {
  /** Delivered events that were looked for. */
  checked: number;
  /** Documents stored under `--secrets keep`, while the settings say otherwise. It is no difference. */
  unprotected: number;
  /** The first thousand. */
  differences: Difference[];
}

/** After `--repair`, the counts are of what is still wrong. */
export interface VerifyResult extends Outcome, Findings {
  repaired: number;
  requests: number;
  /** The sinks that cannot be read back, and so were not checked. */
  unreadable: string[];
  /** Items in the failure queue, which were not looked for. */
  queued: number;
  owed: Debt[];
}

/** Without a source, a repair copies from the archives only. */
export type VerifyJob = SinkJob & { source?: Source };

function nothingFound(): Findings {
  return {
    checked: 0,
    missing: 0,
    stale: 0,
    doubled: 0,
    unrecorded: 0,
    damaged: 0,
    unerased: 0,
    unprotected: 0,
    differences: [],
  };
}

/** Reads the sinks back and compares them with the ledger. */
export async function verify(job: VerifyJob, options: Range & { repair?: boolean } = {}): Promise<VerifyResult> {
  const result: VerifyResult = {
    status: "complete",
    ...nothingFound(),
    repaired: 0,
    requests: 0,
    unreadable: [],
    queued: 0,
    owed: [],
  };
  const stop = childOf(job.signal);
  try {
    result.unreadable = await unreadableSinks(job);
    // Without --repair, what the archives' notes tell is kept in memory.
    const offline = await openExisting({ ...job, dryRun: job.dryRun || !options.repair });
    const { log, clock } = offline.state;
    for (const sink of result.unreadable) log.warn({ sink }, "This sink cannot be read back, so it is not verified.");
    const from = Math.max(options.from ?? 0, retentionFloor(job, offline.root, clock.now()));
    const audit: Audit = {
      ...offline,
      ...(await writingOf(offline)),
      signal: stop.signal,
      range: { from, to: options.to ?? Infinity },
    };

    await learnFromNotes(
      await audit.sinks.archivesOf(offline.projects.map(({ id }) => id)),
      audit.suppressions,
      stop.signal,
    );
    const failure = options.repair && !job.dryRun ? await repair(job, audit, result) : await compare(audit, result);
    const { projects, owed } = await health(job);
    result.owed = owed;
    if (result.unprotected > 0) {
      log.warn(
        {},
        `Documents that hold stolen secrets in the clear: ${result.unprotected}. Mask them with: breachpipe reprotect`,
      );
    }
    result.queued = projects.reduce((sum, { failed, parked }) => sum + failed + parked, 0);
    const [down] = audit.sinks.failures;
    return { ...result, ...(failure ?? (down ? outcomeOf(down) : verdict(result, job, options.repair))) };
  } catch (error) {
    return { ...result, ...outcomeOf(error) };
  } finally {
    stop.abort();
  }
}

async function unreadableSinks(job: SinkJob): Promise<string[]> {
  const names: string[] = [];
  for (const given of job.sinks) {
    const sink = isRoutedSink(given) ? await given.open("any") : given;
    if (!isArchive(sink) && !sink.lookup) names.push(given.name);
  }
  if (names.length < job.sinks.length) return names;
  throw new UsageError(
    `${names.join(" and ")} cannot be read back, so there is nothing to verify. Add a folder or S3 sink as an archive.`,
  );
}

/** Counts afresh. `then` gets each share as soon as it is compared. */
async function compare(
  audit: Audit,
  result: Findings,
  then?: (compared: Compared) => Promise<void>,
): Promise<undefined> {
  Object.assign(result, nothingFound());
  for await (const compared of auditAll(audit)) {
    result.checked += compared.checked;
    if (audit.job.normalizer.options.secrets !== "keep") result.unprotected += compared.kept;
    for (const difference of compared.differences) {
      result[difference.kind]++;
      if (result.differences.length < MAX_NAMED) result.differences.push(difference);
      else if (!then) audit.state.log.warn({ ...difference }, `Difference: ${difference.kind}`);
    }
    await then?.(compared);
  }
}

/** Mends from the archives, then from the API what is still lacking. Gives the outcome of a redelivery that failed. */
async function repair(job: VerifyJob, audit: Audit, result: VerifyResult): Promise<Outcome | undefined> {
  const root = storedRoot(audit.state);
  await root.read();
  await audit.sinks.check(audit.signal);
  audit.sinks.requireUsable();
  await compareSettings(job, audit.state, root);
  const lacking = (): number => result.missing + result.stale;
  await compare(audit, result, (compared) => repairFromArchives(audit, compared));
  const lacked = lacking();
  if (lacked === 0) return undefined;

  const { source } = job;
  let wanted: Wanted[] = [];
  let failure: Outcome | undefined;
  const fetchWanted = async (): Promise<void> => {
    if (source && wanted.length > 0 && !failure) {
      const { status, reason, message, retry_at, requests } = await redeliver({ ...job, source }, "repair", wanted);
      result.requests += requests;
      if (status !== "complete") failure = { status, reason, message, retry_at };
    }
    wanted = [];
  };
  await compare(audit, result, async ({ project, stored, lacking }) => {
    // A new revision would go to every sink, and an archive that is down or a debt may still bring the old one.
    if ((await audit.sinks.of(project.id)).archives.some(({ failure }) => failure)) return;
    const unowed = [...lacking].filter(([target]) => !stored.checkpoint.owed[target.id]);
    const rows = [...new Map(unowed.flatMap(([, rows]) => [...rows])).values()];
    if (rows.length > 0) wanted.push({ partition: stored.partition, rows });
    if (wanted.reduce((count, { rows }) => count + rows.length, 0) >= MAX_REDELIVERED_AT_ONCE) await fetchWanted();
  });
  await fetchWanted();
  if (source && lacking() > 0) await compare(audit, result);
  result.repaired = Math.max(0, lacked - lacking());
  return failure;
}

function verdict(result: VerifyResult, job: VerifyJob, repaired = false): Outcome {
  const kinds = DIFFERENCES.filter((kind) => result[kind] > 0);
  if (kinds.length + result.owed.length === 0) return { status: "complete" };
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
    unerased: "Run the erasure again: it was stopped, or a write arrived after it.",
  };
  const found = [
    ...kinds.map((kind) => `${result[kind]} ${kind}`),
    ...result.owed.map(({ sink, batches }) => `${batches} batches owed to ${sink}`),
  ];
  const advice = new Set(kinds.map((kind) => remedies[kind]));
  if (result.owed.length > 0) advice.add("The next run pays what is owed, if the sink is back.");
  return {
    status: "failed",
    reason: "difference",
    message: `The sinks differ from the ledger: ${found.join(", ")}. ${[...advice].join(" ")}`,
  };
}

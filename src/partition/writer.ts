import type { LimitFunction } from "p-limit";
import { toEntry } from "../destinations/entry.js";
import { type Archive, type Batch, type Entry, isArchive, type Rejection } from "../destinations/sink.js";
import { objectOf } from "../findings/values.js";
import { parseJson } from "../json.js";
import { NEVER } from "../signals.js";
import type { Checkpoint, Intent, Item } from "../state/checkpoint.js";
import { spanOf } from "../state/intervals.js";
import { batchPrefix, NO_DATE } from "../state/partition.js";
import type { PartitionState } from "../state/partition-state.js";
import { dateOf, type LedgerRow, type Refused, stampKey, summaryKey } from "../state/row.js";
import { storedRoot } from "../state/settings.js";
import { type State, uniqueName } from "../state/value.js";
import { batchKeyOf, readBatch } from "./archives.js";
import type { Project, SinkJob } from "./job.js";
import { type CheckpointChange, recordRows } from "./ledger.js";
import { Output } from "./output.js";
import { archivedRow, deliveredRow, failedRow, itemOfEntry, pendingRow } from "./rows.js";
import type { Suppressions } from "./screen.js";
import { type ProjectSinks, type Target, unlessDown, using } from "./sinks.js";
import type { Tally } from "./tally.js";

/** What the writers of one run share. */
export interface WriterContext {
  job: Pick<SinkJob, "normalizer" | "compression" | "killSignal">;
  state: State;
  tally: Tally;
  suppressions: Suppressions;
  /** The time by the clock that is trusted. */
  now(): number;
  /** Batches that are read back from an archive go one at a time, since each may hold a 16 MiB document. */
  oneBatchAtATime: LimitFunction;
}

export interface Document {
  item: Item;
  entry: Entry;
}

/** What one commit makes durable. */
export interface Commit {
  documents: Document[];
  /** Rows without a document, such as those for the failure queue. */
  skipped: LedgerRow[];
  /** More to change in the same write, such as the coverage. */
  change?: CheckpointChange;
}

/** By document: the ids of the sinks that refused it, and the first one's reason. */
export type Refusals = Map<Entry, { sinks: string[]; reason: string }>;

/** The only code that changes a sink or a ledger. Make one only while holding the lease, and call its methods one at a time. */
export class PartitionWriter {
  readonly #signal: AbortSignal;
  readonly #month: string;
  readonly output: Output;

  constructor(
    private readonly context: WriterContext,
    readonly project: Project,
    readonly stored: PartitionState,
    readonly sinks: ProjectSinks,
  ) {
    this.#signal = context.job.killSignal ?? NEVER;
    this.#month = stored.partition.month;
    this.output = new Output(stored, context.suppressions, this.#signal);
  }

  /** Delivers new revisions: the intent, then the first archive, then the other sinks, then the ledger. */
  async commit(given: Commit): Promise<void> {
    const { documents, skipped, change } = await this.#withoutErased(given);
    if (documents.length === 0) return this.record(skipped, change);
    if (this.sinks.blockedBy) throw this.sinks.blockedBy;
    const { job, state } = this.context;
    const archive = this.sinks.archives.find(({ failure }) => !failure);
    const key = batchPrefix(this.stored.partition) + uniqueName(state);
    const items = documents.map(({ item }) => item);
    const intent: Intent = { key, compression: job.compression, archive: archive?.id, items, done: [] };
    await this.stored.lease.update(({ pending, observedAt }) => ({
      pending: [...pending, intent],
      observedAt: items.reduce((latest, item) => Math.max(latest, item.observedAt), observedAt),
    }));
    const entries = documents.map(({ entry }) => entry);
    await this.#settle(intent, archive ? await this.#claim(archive, intent, entries) : entries, archive, {
      skipped,
      change,
    });
  }

  /** Changes the ledger and the checkpoint, which also proves that the lease was ours during the writes before. */
  async record(rows: LedgerRow[], change?: CheckpointChange): Promise<void> {
    try {
      await recordRows(
        this.stored,
        rows.map((row) => this.output.screenedRow(row)),
        change,
      );
      this.output.confirm();
    } catch (error) {
      const warning = "A stalled run may have written something that was erased meanwhile. Run: breachpipe verify";
      await this.output.takeBackUnconfirmed().catch(() => this.context.tally.warn(warning));
      throw error;
    }
  }

  /** Finishes the batches that earlier runs began. What no archive has is left in the queue, to be fetched again. */
  async finishIntents(): Promise<void> {
    for (const intent of this.stored.checkpoint.pending) {
      this.context.state.log.info({ batch: intent.key, items: intent.items.length }, "Finishing an interrupted batch");
      await this.context.suppressions.read();
      await this.context.oneBatchAtATime(() => this.#finish(intent));
    }
  }

  /** Sends each sink that is up the batches that it missed, oldest first, from an archive. */
  async payDebts(signal: AbortSignal): Promise<void> {
    const debts = this.#debts(this.stored.checkpoint);
    if (JSON.stringify(debts) !== JSON.stringify(this.stored.checkpoint.owed))
      await this.record([], () => ({ owed: debts }));
    for (const target of this.sinks.targets) {
      for (const key of debts[target.id] ?? []) {
        signal.throwIfAborted();
        if (!target.failure) await this.context.oneBatchAtATime(() => this.#pay(target, key));
      }
    }
  }

  /** Offers queued documents to the sinks that lack them, and to no other. */
  async resend(given: Commit, refused: Omit<Refused, "observedAt">): Promise<void> {
    const { documents, skipped } = await this.#withoutErased(given);
    const batch = { key: refused.batch, entries: documents.map(({ entry }) => entry) };
    const refusals: Refusals = new Map();
    for (const id of this.sinks.resolve(refused.sinks)) {
      const target = this.sinks.named(id);
      const absent = (_: Entry, index: number): Rejection => ({ index, reason: "it is not among the job's sinks" });
      noteRefusals(refusals, batch, id, target ? await this.fill(target, batch) : batch.entries.map(absent));
    }
    await this.record([...documents.map((document) => this.#rowAfter(document, batch.key, refusals)), ...skipped]);
    const arrived = documents.filter(({ entry }) => !refusals.has(entry)).map(({ item }) => item);
    this.context.tally.delivered(this.project, arrived);
  }

  /** Sends documents that other sinks have already. Call `record` afterwards. */
  fill(target: Target, batch: Batch): Promise<Rejection[]> {
    return using(target, () => this.output.fill(target.sink, { ...batch, compression: this.context.job.compression }));
  }

  /** A batch under today's settings, from the archives that are up and are not owed it. */
  async readArchived(key: string): Promise<Entry[] | undefined> {
    const debts = this.#debts(this.stored.checkpoint);
    const found = new Map<string, Entry>();
    let exists = false;
    // A replay leaves out what an archive has under another key, so one archive's object may be short.
    for (const archive of this.sinks.archives.filter(({ id }) => !debts[id]?.includes(key))) {
      const entries = await unlessDown(archive, () => readBatch(archive.sink, key, this.#signal));
      exists ||= entries !== undefined;
      for (const entry of entries ?? []) found.set(`${stampKey(entry, this.#month)}#${entry.revision}`, entry);
    }
    return exists ? [...found.values()].map((entry) => this.refresh(entry)) : undefined;
  }

  /** Protects and maps an archived document again, so that an old `--secrets keep` cannot leak and old news is no alert. */
  refresh(entry: Entry): Entry {
    const { job, tally, now } = this.context;
    const document = objectOf(parseJson(entry.json));
    if (!job.normalizer.reachesSettings(document)) {
      tally.warn(
        "Some archived documents lack what today's secrets settings keep, and were copied as they are. To fetch them again, run: breachpipe backfill --refetch",
      );
    }
    return toEntry(job.normalizer.renormalize(document, now()));
  }

  /** Finds the rows of these documents. */
  async rowsOf(entries: Entry[]): Promise<(entry: Entry) => LedgerRow | undefined> {
    const find = await this.stored.ledger.lookup(spanOf(entries.map((entry) => dateOf(entry, this.#month))));
    return (entry) => find(stampKey(entry, this.#month));
  }

  /** The row of an archived document that these sinks still lack: delivered only if there is none. */
  rowLacking(entry: Entry, key: string, sinks: string[], reason?: string): LedgerRow {
    if (sinks.length === 0) return archivedRow(entry, this.#month);
    const item = itemOfEntry(entry, this.stored.partition);
    const row = reason === undefined ? pendingRow(item) : failedRow(item, reason, this.context.now());
    return { ...row, refused: { sinks, batch: batchKeyOf(key), observedAt: entry.observedAt } };
  }

  /** Reads the suppression list before each commit, so that a run that is already going notices a new erasure. */
  async #withoutErased(commit: Commit): Promise<Commit> {
    if (commit.documents.length + commit.skipped.length === 0) return commit;
    const screen = await this.context.suppressions.read();
    if (screen.isEmpty) return commit;
    const erased = commit.documents.filter(({ entry }) => !this.output.screened(entry));
    this.context.tally.add(this.project, "suppressed", erased.length);
    const documents = commit.documents.flatMap(({ item, entry }) =>
      this.output.screened(entry) ? { item: screen.redact(item), entry } : [],
    );
    return { ...commit, documents, skipped: [...commit.skipped, ...erased.map(({ item }) => pendingRow(item))] };
  }

  async #finish(intent: Intent): Promise<void> {
    const refreshed = (entries: Entry[]): Entry[] => entries.map((entry) => this.refresh(entry));
    // The key is taken even with nothing, so that a stalled run that wakes cannot write under it.
    const own = this.sinks.archives.find((archive) => archive === this.sinks.named(intent.archive));
    const claimed = own && (await unlessDown(own, () => this.#claim(own, intent, [])));
    if (claimed?.length) return this.#settle(intent, refreshed(claimed), own);
    // The batch went nowhere, unless its object was lost. Then another archive may have it.
    if (claimed) return this.#settle(intent, (await this.readArchived(intent.key)) ?? [], undefined);
    if (this.sinks.blockedBy && this.sinks.archives.length > 0) throw this.sinks.blockedBy;

    // Only the intent's own archive could prove that a document went nowhere, and it is down or gone.
    const exposed = { ...intent, items: intent.items.map((item) => ({ ...item, exposed: true })) };
    const archive = this.sinks.archives.find(({ failure }) => !failure);
    const elsewhere = await this.readArchived(intent.key);
    const entries = archive ? await this.#claim(archive, intent, elsewhere ?? []) : [];
    await this.#settle(exposed, elsewhere ?? refreshed(entries), undefined);
  }

  /** Whatever stands under the key in the intent's archive is the batch, even if another run wrote it first. */
  #claim(archive: Target<Archive>, { key, compression }: Intent, entries: Entry[]): Promise<Entry[]> {
    return using(archive, () => this.output.claim(archive.sink, { key, compression, entries }));
  }

  /** Writes a batch to every sink but the archive that `has` it, and moves the intent's items into the ledger. Without `fresh`, the batch is an earlier run's, and a replay may have copied some of it since. */
  async #settle(
    intent: Intent,
    entries: Entry[],
    has: Target | undefined,
    fresh?: Omit<Commit, "documents">,
  ): Promise<void> {
    const { key, compression, items } = intent;
    const { skipped = [], change } = fresh ?? {};
    const done = this.sinks.resolve(intent.done);
    const targets = this.sinks.targets.filter((target) => target !== has && !done.includes(target.id));
    const { refusals, owed } = await this.#deliver({ key, compression, entries }, targets, fresh ? "write" : "fill");

    const byKey = new Map(entries.map((entry) => [stampKey(entry, this.#month), entry]));
    const arrived: Item[] = [];
    const unwritten = items.filter(({ summary }) => !byKey.has(summaryKey(summary)));
    const find = await this.stored.ledger.lookup(spanOf(unwritten.map(({ summary }) => summary.dateAdded ?? NO_DATE)));
    const rows = items.map((item) => {
      const entry = byKey.get(summaryKey(item.summary));
      if (entry && !refusals.has(entry)) arrived.push(item);
      if (entry) return this.#rowAfter({ item, entry }, key, refusals);
      // A replay may have given this revision's number to an archived document since.
      const row = find(summaryKey(item.summary));
      if (row?.revision === item.revision && (row.status === "delivered" || row.refused)) {
        return row.fingerprint === item.fingerprint
          ? row
          : pendingRow({ ...item, revision: row.revision + 1, exposed: false });
      }
      const refused = { sinks: targets.map(({ id }) => id), batch: key, observedAt: item.observedAt };
      return done.length > 0 ? { ...pendingRow(item), refused } : pendingRow(item);
    });
    await this.record([...skipped, ...rows], (checkpoint) => {
      const debts = this.#debts(checkpoint);
      for (const id of owed) debts[id] = [...(debts[id] ?? []), key];
      return { ...change?.(checkpoint), owed: debts, pending: checkpoint.pending.filter((other) => other.key !== key) };
    });
    this.context.tally.delivered(this.project, arrived);
  }

  /** With an archive, a sink that is down is owed the batch. Without one, its failure leaves the intent open. */
  async #deliver(
    batch: Batch,
    targets: Target[],
    how: "write" | "fill",
  ): Promise<{ refusals: Refusals; owed: string[] }> {
    const refusals: Refusals = new Map();
    const owed: string[] = [];
    const done: string[] = [];
    const debts = this.#debts(this.stored.checkpoint);
    // An archive that is down is owed even an empty batch, since that key too must be taken there.
    for (const target of batch.entries.length > 0
      ? targets
      : targets.filter(({ sink, failure }) => failure && isArchive(sink))) {
      // A sink with a debt gets its batches in order, so this one waits behind the others.
      const rejections = debts[target.id]
        ? undefined
        : await unlessDown(target, () => this.output[how](target.sink, batch));
      if (rejections) noteRefusals(refusals, batch, target.id, rejections, target.sink.name);
      else if (this.sinks.archives.length > 0) owed.push(target.id);
      else return this.#leaveOpen(batch.key, done, target.failure);
      if (rejections?.length === 0) done.push(target.id);
    }
    return { refusals, owed };
  }

  async #leaveOpen(key: string, done: string[], failure: unknown): Promise<never> {
    const noteDone: CheckpointChange = ({ pending }) => ({
      pending: pending.map((intent) => (intent.key === key ? { ...intent, done } : intent)),
    });
    // Losing this note only repeats the batch in a sink that is at-least-once anyway.
    if (done.length > 0) await this.stored.lease.update(noteDone).catch(() => {});
    throw failure;
  }

  #rowAfter({ item, entry }: Document, key: string, refusals: Refusals): LedgerRow {
    const refusal = refusals.get(entry);
    if (!refusal) return deliveredRow(item);
    const row = failedRow({ ...item, exposed: true }, refusal.reason, this.context.now());
    const refused = { sinks: refusal.sinks, batch: key, observedAt: item.observedAt };
    return this.context.tally.queued(this.project, { ...row, refused });
  }

  async #pay(target: Target, key: string): Promise<void> {
    const { tally } = this.context;
    const entries = await this.readArchived(key);
    if (!entries && (await this.#hasUnreadArchive(target))) return;
    if (!entries)
      tally.warn(`No archive has ${key}, which ${target.sink.name} was owed. Run: breachpipe verify --repair`);
    const batch = { key, entries: entries ?? [] };
    const { sink } = target;
    if (isArchive(sink) && entries?.length === 0) await unlessDown(target, () => this.output.claim(sink, batch));
    const rejections = await unlessDown(target, () => this.fill(target, batch));
    if (!rejections) return;

    const rowOf = await this.rowsOf(rejections.flatMap(({ index }) => batch.entries[index] ?? []));
    const rows = rejections.flatMap(({ index, reason }) => {
      const entry = batch.entries[index];
      const row = entry && rowOf(entry);
      // A later revision takes the place of this one.
      if (!entry || row?.revision !== entry.revision) return [];
      const sinks = [...new Set([...(row.refused?.sinks ?? []), target.id])];
      return tally.queued(
        this.project,
        this.rowLacking(entry, key, sinks, `${target.sink.name} refused it: ${reason}`),
      );
    });
    await this.record(rows, (checkpoint) => {
      const { [target.id]: keys = [], ...others } = this.#debts(checkpoint);
      const left = keys.filter((other) => other !== key);
      return { owed: left.length > 0 ? { ...others, [target.id]: left } : others };
    });
  }

  /** Whether another archive is down, or the feed has been given a sink since this run began. */
  async #hasUnreadArchive(target: Target): Promise<boolean> {
    if (this.sinks.archives.some((archive) => archive !== target && archive.failure)) return true;
    const root = await storedRoot(this.context.state).read();
    return root?.settings.sinks.some((id) => !this.sinks.named(id)) ?? false;
  }

  /** The checkpoint's debts, under the ids of today's sinks. */
  #debts({ owed }: Checkpoint): Checkpoint["owed"] {
    const debts: Checkpoint["owed"] = {};
    for (const [stored, keys] of Object.entries(owed)) {
      for (const id of this.sinks.resolve([stored])) debts[id] = [...new Set([...(debts[id] ?? []), ...keys])];
    }
    return debts;
  }
}

export function noteRefusals(refusals: Refusals, batch: Batch, id: string, rejections: Rejection[], name = id): void {
  for (const { index, reason } of rejections) {
    const entry = batch.entries[index];
    if (!entry) continue;
    const refusal = refusals.get(entry) ?? { sinks: [], reason: `${name} refused it: ${reason}` };
    refusals.set(entry, { ...refusal, sinks: [...refusal.sinks, id] });
  }
}

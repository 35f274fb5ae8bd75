import {
  type Archive,
  type Batch,
  type Entry,
  isArchive,
  isIndex,
  type Rejection,
  type Sink,
} from "../destinations/sink.js";
import type { Partition } from "../state/partition.js";
import type { PartitionState } from "../state/partition-state.js";
import { type LedgerRow, rowKey, stampKey } from "../state/row.js";
import { batchKeyOf, Contents, claimKey, keysIn, topUp } from "./archives.js";
import { rewriteInIndex, rewriteObject } from "./rewrite.js";
import type { Screen, Suppressions, Verdict } from "./screen.js";

/** One writer's way to the sinks. Whatever passes is screened, so that no path can bring back what was erased. */
export class Output {
  /** By row key: the suppression that kept a document out. */
  readonly #erased = new Map<string, string>();
  readonly #contents = new Map<Archive, Contents>();
  readonly #verdicts = new WeakMap<Entry, { screen: Screen; verdict: Verdict }>();
  /** What was written since the lease was last known to be ours. */
  #unconfirmed: { sink: Sink | Archive; batch: Batch; screen: Screen }[] = [];

  private readonly partition: Partition;

  constructor(
    private readonly stored: PartitionState,
    private readonly suppressions: Suppressions,
    private readonly signal: AbortSignal,
  ) {
    this.partition = stored.partition;
  }

  /** The document as it may be written, or undefined if it is erased. */
  screened(entry: Entry): Entry | undefined {
    const { screen } = this.suppressions;
    if (screen.isEmpty) return entry;
    const known = this.#verdicts.get(entry);
    const verdict = known?.screen === screen ? known.verdict : screen.document(entry, this.partition.projectId);
    this.#verdicts.set(entry, { screen, verdict });
    if (verdict.erasedBy) this.#erased.set(stampKey(entry, this.partition.month), verdict.erasedBy);
    return verdict.entry;
  }

  /** The row as it may be stored. */
  screenedRow(row: LedgerRow): LedgerRow {
    return this.suppressions.screen.row(row, this.partition.projectId, this.#erased.get(rowKey(row)));
  }

  /** Takes the batch's key in an archive, and gives what stands under it: another run may have been first. */
  async claim(archive: Archive, batch: Batch): Promise<Entry[]> {
    return (await claimKey(archive, this.#leaving(archive, batch), this.signal)).entries;
  }

  async write(sink: Sink | Archive, batch: Batch): Promise<Rejection[]> {
    const positions = batch.entries.flatMap((entry, index) => (this.screened(entry) ? index : []));
    const leaving = this.#leaving(sink, batch);
    // A key that lacks our documents may have been taken by a run that took our lease, and that sends them under another.
    if (isArchive(sink)) await topUp(sink, leaving, this.partition.month, this.signal, () => this.stored.lease.renew());
    const rejections = isArchive(sink) || positions.length === 0 ? [] : await sink.write(leaving, this.signal);
    return rejections.map(({ index, reason }) => ({ index: positions[index] ?? index, reason }));
  }

  /** For documents that other sinks have already. An archive gets only those that it lacks in the whole partition. */
  async fill(sink: Sink | Archive, batch: Batch): Promise<Rejection[]> {
    await this.suppressions.read();
    if (!isArchive(sink)) return this.write(sink, batch);
    const contents = await this.contentsOf(sink);
    const entries = batch.entries.filter((entry) => !contents.has(entry) && !contents.contradicts(entry));
    await this.write(sink, { ...batch, entries });
    contents.add(entries);
    return [];
  }

  /** Read once. From then on it follows what is filled in here. */
  async contentsOf(archive: Archive): Promise<Contents> {
    const contents = this.#contents.get(archive) ?? (await Contents.of(archive, this.partition, this.signal));
    this.#contents.set(archive, contents);
    return contents;
  }

  /** The lease was still ours after these writes, so an erasure will come after us and see them. */
  confirm(): void {
    this.#unconfirmed = [];
  }

  /** A run that was stalled may have written behind an erasure that took its lease. It takes that back itself. */
  async takeBackUnconfirmed(): Promise<void> {
    const screen = this.#unconfirmed.length > 0 ? await this.suppressions.read() : undefined;
    for (const { sink, batch } of this.#unconfirmed.splice(0).filter((write) => write.screen !== screen)) {
      const change = (entry: Entry): Entry | undefined => this.screened(entry);
      if (batch.entries.every((entry) => change(entry) === entry)) continue;
      if (isIndex(sink)) await rewriteInIndex(sink, batch.entries, change, this.signal);
      if (!isArchive(sink)) continue;
      for (const key of await keysIn(sink, this.partition, this.signal)) {
        const stored = batchKeyOf(key) === batchKeyOf(batch.key) && (await sink.read(key, this.signal));
        if (stored) await rewriteObject(sink, stored, change, this.signal);
      }
    }
  }

  #leaving(sink: Sink | Archive, batch: Batch): Batch {
    const leaving = { ...batch, entries: batch.entries.flatMap((entry) => this.screened(entry) ?? []) };
    this.#unconfirmed.push({ sink, batch: leaving, screen: this.suppressions.screen });
    return leaving;
  }
}

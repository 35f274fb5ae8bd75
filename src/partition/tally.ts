import { type Counts, noCounts, type Progress, type ProjectResult } from "../result.js";
import type { Log } from "../runtime.js";
import type { Item } from "../state/checkpoint.js";
import { type LedgerRow, rowKey } from "../state/row.js";
import type { Project } from "./job.js";

const MAX_WARNINGS = 100;

/** What a run has done so far, in all and per project. */
export class Tally implements Progress {
  readonly counts = noCounts();
  readonly projects = new Map<string, ProjectResult>();
  readonly warnings = new Set<string>();
  partitions = 0;
  partitionsDone = 0;
  /** Items on their first attempt, by how it ended. */
  readonly firstAttempts = { delivered: 0, failed: 0 };
  /** The row keys of the items that this run has queued or retried. It tries none of them again. */
  readonly tried = new Set<string>();
  /** What a dry run found to do. */
  readonly planned = { documents: 0, details: 0 };

  constructor(
    private readonly log: Log,
    private readonly onProgress?: (progress: Progress) => void,
  ) {}

  of({ id, name }: Project): ProjectResult {
    const result = this.projects.get(id) ?? { id, name, ...noCounts() };
    this.projects.set(id, result);
    return result;
  }

  add(project: Project, count: keyof Counts, amount = 1): void {
    this.counts[count] += amount;
    this.of(project)[count] += amount;
    this.onProgress?.(this);
  }

  delivered(project: Project, items: Item[]): void {
    this.firstAttempts.delivered += items.filter(({ attempts }) => attempts === 0).length;
    this.add(project, "updated", items.filter(({ revision }) => revision > 1).length);
    this.add(project, "delivered", items.length);
  }

  /** Logs and counts a row that goes to the failure queue. */
  queued(project: Project, row: LedgerRow, instance?: string): LedgerRow {
    const { id, summary, attempts, status, reason } = row;
    const about = { project: project.id, project_name: project.name, event: id, type: summary?.type };
    this.log.warn({ ...about, attempts, status, instance }, `Skipped and queued: ${reason}`);
    this.add(project, "failed");
    this.tried.add(rowKey(row));
    if (attempts === 1) this.firstAttempts.failed++;
    return row;
  }

  /** Logs each message once, and keeps the first hundred for the result. */
  warn(message: string, fields: Record<string, unknown> = {}): void {
    if (this.warnings.has(message)) return;
    if (this.warnings.size < MAX_WARNINGS) this.warnings.add(message);
    this.log.warn(fields, message);
  }

  partitionDone(): void {
    this.partitionsDone++;
    this.onProgress?.(this);
  }
}

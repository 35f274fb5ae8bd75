import type { Project } from "../api/source.js";
import { BreachpipeError } from "../errors.js";
import { type Counts, noCounts, type Progress, type ProjectResult } from "../result.js";

const ALL_FAILED_AT = 5;

/** What a run has done so far, in all and per project. */
export class Tally implements Progress {
  readonly counts = noCounts();
  readonly projects = new Map<string, ProjectResult>();
  partitions = 0;
  partitionsDone = 0;
  /** Items on their first attempt, by how it ended. */
  readonly fresh = { delivered: 0, failed: 0 };
  /** What a dry run found to do. */
  readonly planned = { documents: 0, details: 0 };

  constructor(private readonly onProgress?: (progress: Progress) => void) {}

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

  partitionDone(): void {
    this.partitionsDone++;
    this.onProgress?.(this);
  }

  /** The error that so many skipped items amount to, if any. */
  tooManyFailures(maxFailed: number): BreachpipeError | undefined {
    const { delivered, failed } = this.fresh;
    const remedy = "They are queued for the next run. See why with: breachpipe failures list";
    if (failed >= ALL_FAILED_AT && delivered === 0) {
      return new BreachpipeError("items", `All ${failed} new items failed. ${remedy}`);
    }
    if (failed <= maxFailed) return undefined;
    return new BreachpipeError("items", `Skipped items: ${failed}, more than --max-failed ${maxFailed}. ${remedy}`);
  }
}

import { listEachOnce } from "../api/relisting.js";
import type { Source } from "../api/source.js";
import { ApiError } from "../errors.js";
import { readSummary, type Summary } from "../findings/summary.js";
import type { Range } from "../partition/job.js";
import type { Log } from "../runtime.js";
import { ceilSecond } from "../time.js";

interface Browsing extends Range {
  pageSize: number;
  log: Log;
  signal: AbortSignal;
}

/** One page's worth of summaries that were not given before. */
interface Browsed {
  summaries: Summary[];
  /** Whether another page follows. */
  more: boolean;
}

function isInRange({ dateAdded }: Summary, { from, to }: Range): boolean {
  if (dateAdded === null) return from === undefined && to === undefined;
  return dateAdded >= (from ?? -Infinity) && dateAdded < (to ?? Infinity);
}

/**
 * A project's events in the service's order, each once. A page is fetched only when it is asked for. If rows moved
 * between pages, the listing is read again with other page edges, and those that were skipped come last.
 */
export async function* browse(source: Source, projectId: string, options: Browsing): AsyncGenerator<Browsed> {
  const { from, to, log, signal } = options;
  const range = { from, to: to === undefined ? to : ceilSecond(to) };
  const listing = listEachOnce({
    pageSize: options.pageSize,
    async *pages(pageSize, pass) {
      for await (const page of source.eventPages(projectId, { ...range, pageSize }, signal)) {
        const rows = page.rows.map((row) => readSummary(row, projectId));
        const skipped = rows.filter((summary) => !summary).length;
        if (skipped > 0 && pass === 0)
          log.warn({ skipped }, "The API listed rows without a valid id. They are left out.");
        yield { ...page, rows };
      }
    },
    keepsMoving: () =>
      new ApiError(
        `The events of project ${projectId} keep moving between pages, so some may be missing. Narrow the range with --from and --to, or raise --page-size.`,
      ),
  });
  for await (const { rows, more } of listing) {
    yield { summaries: rows.filter((summary) => isInRange(summary, options)), more };
  }
}

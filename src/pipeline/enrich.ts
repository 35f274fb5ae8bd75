import { toEntry } from "../destinations/entry.js";
import type { Entry } from "../destinations/sink.js";
import { ApiError } from "../errors.js";
import { eventType } from "../findings/event-types.js";
import type { Item } from "../state/checkpoint.js";
import type { Row } from "../state/row.js";
import type { Lister } from "./passes.js";
import { failedRow } from "./select.js";

export interface Enriched {
  item: Item;
  entry: Entry;
}

/** Fetches the detail and makes the document, or gives the row that queues the item. Throws when the run must stop. */
export async function enrich(lister: Lister, item: Item): Promise<Enriched | Row> {
  const { run, project, signal } = lister;
  const { source, normalizer } = run.job;
  const { summary, revision, fingerprint, observedAt } = item;
  const type = eventType(summary.type);
  // When much is failing, or this item has failed before, retries mostly waste requests.
  const retries = run.tally.fresh.failed > run.tuning.maxFailed ? 0 : item.attempts > 0 ? 1 : undefined;
  const revealPasswords = normalizer.options.secrets !== "mask";
  const onRequest = (): void => run.tally.add(project, "requests");
  try {
    const detail = type && (await source.detail(type, summary.id, { revealPasswords, retries, onRequest }, signal));
    const fetchedAt = run.state.clock.now();
    const finding = { summary, detail, projectName: project.name, revision, fingerprint, observedAt, fetchedAt };
    return { item, entry: toEntry(normalizer.normalize(finding)) };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return noteSkipped(lister, failedRow(item, error.message, run.state.clock.now()), error.instance);
  }
}

/** Enriches as many as the run allows, and gives what stopped it beside what it got. */
export async function enrichAll(
  lister: Lister,
  items: Item[],
): Promise<{ documents: Enriched[]; skipped: Row[]; stop?: unknown }> {
  const results = await Promise.allSettled(items.map((item) => enrich(lister, item)));
  const values = results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
  return {
    documents: values.filter((value) => "entry" in value),
    skipped: values.filter((value) => "status" in value),
    stop: results.find((result) => result.status === "rejected")?.reason,
  };
}

/** Logs and counts a row that goes to the failure queue. */
export function noteSkipped({ run, project }: Lister, row: Row, instance?: string): Row {
  const { id, summary, attempts, status, reason } = row;
  const fields = { project: project.id, event: id, type: summary?.type, attempts, status, instance };
  run.state.log.warn(fields, `Skipped and queued: ${reason}`);
  run.tally.add(project, "failed");
  if (attempts === 1) run.tally.fresh.failed++;
  return row;
}

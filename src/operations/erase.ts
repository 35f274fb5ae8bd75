import { randomBytes } from "node:crypto";
import type { Entry } from "../destinations/sink.js";
import { BreachpipeError, UsageError } from "../errors.js";
import { readAddress } from "../findings/addresses.js";
import { isGuid } from "../findings/summary.js";
import type { Project, SinkJob, StateJob } from "../partition/job.js";
import { findProject } from "../partition/projects.js";
import { type Erased, erasePartition, eraseRows } from "../partition/removal.js";
import { rewriteInIndex } from "../partition/rewrite.js";
import { hashOf, type Screen } from "../partition/screen.js";
import { batchPrefix, monthOf, type Partition, UNDATED } from "../state/partition.js";
import { ProjectRecord } from "../state/project.js";
import { storedRoot } from "../state/settings.js";
import { changedAt, type Suppression, storedSuppressions } from "../state/suppressions.js";
import { iso } from "../time.js";
import { openExisting } from "./offline.js";
import { quotedList, TakeBack, type TakeBackResult } from "./take-back.js";

type Kind = Suppression["kind"];

/** It holds no address, so that it can be filed as a receipt. */
export interface EraseResult extends TakeBackResult {
  kind: Kind;
  erased_at: string;
  /** Findings that went whole, and findings in which an address was replaced. */
  removed: number;
  redacted: number;
  /** The positions, from 1, of the arguments that matched nothing. They are kept out from now on all the same. */
  unmatched: number[];
  sinks: string[];
  /** For `erase project`. */
  projects?: Project[];
}

/** The values as they are hashed. A wrong one is not echoed, since it may be an address. */
function readValues(kind: Kind, given: string[], known: Project[]): string[] {
  if (given.length === 0) throw new UsageError(`Name the ${kind} to erase, as an argument or in a --file.`, "usage");
  return given.map((text, index) => {
    const typed = text.trim().toLowerCase();
    if (kind === "project" && typed) return isGuid(typed) ? typed : findProject(known, text).id;
    const value = kind === "person" ? readAddress(typed) : isGuid(typed) && typed;
    if (value) return value;
    const problem = typed === "" ? "is empty" : `is not ${kind === "person" ? "an e-mail address" : "a GUID"}`;
    throw new UsageError(`Value ${index + 1} of ${given.length} ${problem}, so nothing was erased.`, "usage");
  });
}

const isFor = (entry: Suppression, value: string): boolean => entry.hash === hashOf(entry.salt, entry.kind, value);

function withEntries(list: Suppression[], kind: Kind, values: string[], now: number): Suppression[] {
  const salt = list[0]?.salt ?? randomBytes(16).toString("hex");
  const entries = new Map(list.map((entry) => [entry.hash, entry]));
  for (const hash of values.map((value) => hashOf(salt, kind, value))) {
    const known = entries.get(hash);
    if (known && known.liftedAt === undefined) continue;
    // Later than the lift that it undoes, whatever the clock says.
    entries.set(hash, {
      kind,
      salt,
      hash,
      erasedAt: Math.max(now, known ? changedAt(known) + 1 : 0),
      removed: 0,
      redacted: 0,
    });
  }
  return [...entries.values()];
}

/** Removes people, events or a project from every sink that allows it and from the state, and keeps them out. */
export async function erase(job: SinkJob, kind: Kind, given: string[]): Promise<EraseResult> {
  let values: string[] = [];
  // An erasure covers all that the state serves, whatever the job selects.
  const takeBack = await TakeBack.open({ ...job, projects: [], excludeProjects: [] }, (known) => {
    values = readValues(kind, given, known);
    return kind === "project"
      ? values.map((id) => known.find((project) => project.id === id) ?? { id, name: "" })
      : known;
  });
  const { state, suppressions } = takeBack.writing;
  const now = state.clock.now();
  // The entry comes first, so that no run brings back what is removed after it.
  await suppressions.update((list) => withEntries(list, kind, values, now));
  await takeBack.writeNotes();
  const { screen } = suppressions;

  // A whole project is counted month by month, so that its ids need not be held.
  const erased = { removed: new Set<string>(), redacted: new Set<string>(), ofProject: 0 };
  await takeBack.eachPartition(
    ({ projectId }) => kind !== "project" || values.includes(projectId),
    async (removal) => {
      // The newest list: an object that is rewritten by an older one would keep what another erasure is removing.
      const { removed, redacted } = await erasePartition(
        removal,
        job.dryRun ? screen : await suppressions.read(),
        state,
      );
      if (kind === "project") erased.ofProject += removed.size;
      else for (const id of removed) erased.removed.add(id);
      for (const id of redacted) erased.redacted.add(id);
      for (const hash of suppressions.screen.matched) screen.matched.add(hash);
    },
  );
  // After the partitions, so that no run still has a batch on its way that it screened by an older list.
  for await (const [index, entries] of takeBack.indexed({}, kind !== "project" && !takeBack.root.pinned)) {
    if (kind !== "project") await noteIndexed(takeBack, screen, entries, erased);
    const change = (entry: Entry): Entry | undefined =>
      erased.removed.has(entry.id) ? undefined : screen.document(entry).entry;
    if (!job.dryRun) await rewriteInIndex(index, entries, change, takeBack.signal);
  }

  const salt = suppressions.stored.value?.[0]?.salt ?? "";
  const hashes = values.map((value) => hashOf(salt, kind, value));
  const counts = { removed: erased.removed.size + erased.ofProject, redacted: erased.redacted.size };
  const isMatched = (hash: string): boolean => screen.matched.has(hash) && counts.removed + counts.redacted > 0;
  const matched = new Set(hashes.filter(isMatched));
  const before = new Map(suppressions.stored.value?.map((entry) => [entry.hash, entry]));
  await suppressions.update((list) =>
    list.map((entry) => {
      const { removed = 0, redacted = 0 } = before.get(entry.hash) ?? {};
      return matched.has(entry.hash)
        ? { ...entry, removed: removed + counts.removed, redacted: redacted + counts.redacted }
        : entry;
    }),
  );
  await takeBack.writeNotes();
  if (kind === "project") await forgetProjects(takeBack, values);

  const ids = kind === "event" ? values : [...erased.removed, ...erased.redacted];
  const byId = ids.length > 0 ? [`event.id IN (${quotedList(ids)})`] : [];
  // Splunk may hold what this run did not find, so a person is also looked for by the address, which a receipt cannot hold.
  const terms = { project: "", event: byId.join(), person: `(${[...byId, '"ADDRESS"'].join(" OR ")})` }[kind];
  const advice = kind === "person" ? "Put the address in the place of ADDRESS." : "";
  const unmatched = hashes.flatMap((hash, index) => (matched.has(hash) ? [] : index + 1));
  const sinks = job.sinks.map(({ name }) => name);
  return {
    ...(await takeBack.finish(terms, advice)),
    kind,
    erased_at: iso(now),
    ...counts,
    unmatched,
    sinks,
    ...(kind === "project" && { projects: takeBack.projects }),
  };
}

/** Counts what an index holds and no archive did, and marks its rows, or `verify` would take it for missing. */
async function noteIndexed(
  takeBack: TakeBack,
  screen: Screen,
  entries: Entry[],
  { removed, redacted }: Erased,
): Promise<void> {
  const { state, job } = takeBack.writing;
  const byMonth = new Map<string, { partition: Partition; erasedBy: Map<Entry, string> }>();
  for (const entry of entries.filter(({ id }) => !removed.has(id))) {
    const { id, projectId, timestamp } = entry;
    const verdict = screen.document(entry);
    if (verdict.entry !== entry) (verdict.erasedBy ? removed : redacted).add(id);
    if (!verdict.erasedBy || !isGuid(projectId)) continue;
    redacted.delete(id);
    // A document does not say whether its event is undated.
    for (const partition of [monthOf(timestamp), UNDATED].map((month) => ({ projectId, month }))) {
      const group = byMonth.get(batchPrefix(partition)) ?? { partition, erasedBy: new Map() };
      byMonth.set(batchPrefix(partition), group);
      group.erasedBy.set(entry, verdict.erasedBy);
    }
  }
  for (const { partition, erasedBy } of job.dryRun ? [] : byMonth.values()) {
    const { months } = await new ProjectRecord(state, partition.projectId).read();
    if (months.includes(partition.month))
      await takeBack.hold(partition, (removal) => eraseRows(removal, screen, erasedBy));
  }
}

/** Last, so that a killed erasure can be run again by name. A name that --exclude-project has given stays, or runs would fail on it. */
async function forgetProjects({ writing }: TakeBack, ids: string[]): Promise<void> {
  const without = (names: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(names).filter(([id]) => !ids.includes(id)));
  await storedRoot(writing.state).update(
    (root) =>
      root && {
        ...root,
        projects: without(root.projects),
        gone: root.gone.filter((id) => !ids.includes(id)),
      },
  );
}

export interface Erasure extends Pick<Suppression, "kind" | "removed" | "redacted"> {
  erased_at: string;
}

export async function listErasures(job: StateJob): Promise<Erasure[]> {
  const list = (await storedSuppressions((await openExisting(job)).state).read()) ?? [];
  return list
    .filter(({ liftedAt }) => liftedAt === undefined)
    .map(({ kind, erasedAt, removed, redacted }) => ({ kind, erased_at: iso(erasedAt), removed, redacted }));
}

/** Ends the suppression of an address, an event's id or a project's id. `reconcile` then loads it again. */
export async function lift(job: SinkJob, given: string): Promise<TakeBackResult & { lifted: Kind }> {
  const value = readAddress(given) ?? given.trim().toLowerCase();
  if (value === "") throw new UsageError("Name the address or the id to lift. This one is empty.", "usage");
  const takeBack = await TakeBack.open({ ...job, projects: [], excludeProjects: [] }, (known) =>
    isGuid(value) && job.routes?.[value] ? [...known, { id: value, name: "" }] : known,
  );
  const { state, suppressions } = takeBack.writing;
  const isLifted = (entry: Suppression): boolean => entry.liftedAt === undefined && isFor(entry, value);
  const found = suppressions.stored.value?.find(isLifted);
  if (!found) {
    throw new BreachpipeError(
      "not_found",
      "Nothing is suppressed by that value. Give the address, or the id of the event or the project.",
    );
  }
  const liftedAt = (entry: Suppression): number => Math.max(state.clock.now(), entry.erasedAt + 1);
  await suppressions.update((list) =>
    list.map((entry) => (isLifted(entry) ? { ...entry, liftedAt: liftedAt(entry) } : entry)),
  );
  await takeBack.writeNotes();
  return { status: "complete", lifted: found.kind, not_done: [], ...(job.dryRun && { dry_run: true }) };
}

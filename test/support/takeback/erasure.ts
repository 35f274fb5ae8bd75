import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { daysAgo, expectExit, flip, idsIn, loggedWarnings } from "../job/feed.js";
import { folderPlace } from "../job/places.js";
import { trap } from "../job/trap.js";
import {
  ADDRESS,
  addAbout,
  addMention,
  addPerson,
  expectErased,
  idsOf,
  NEIGHBOURS,
  NO_API,
  naming,
  openDiscreetFeed,
  SHOUTED,
  snapshot,
} from "./person.js";

const SYNC = "sync --since 41d --lookback 41d --retries 0";
const ERASE = `erase person ${SHOUTED} --yes`;

/** Finding and erasing, with the documents and the state in one kind of place. */
export function testErasure(makePlace) {
  it("finds a person, and erases them from documents, queue, intents and orphaned segments, through a kill", async () => {
    const feed = await openDiscreetFeed({ events: 0 }, makePlace);
    const { sandbox, place, run, complete } = feed;
    // The queue holds summaries. A kill between a segment and its checkpoint leaves one that nothing refers to.
    const queued = addAbout(sandbox);
    sandbox.set({ failingEvents: [queued.id] });
    expect((await run(SYNC, trap("SIGKILL", 1, "after .*ledger"))).signal).toBe("SIGKILL");
    const { about, mentions } = addPerson(sandbox);
    await complete(SYNC);
    expect(naming(await place.stateTexts()).length).toBeGreaterThan(1);
    const changed = [about[0], mentions[0]].map((summary) => flip(sandbox, summary));
    await complete(SYNC);

    const { lines: found } = await run(`find ${SHOUTED}`, NO_API);
    expect(idsOf(found)).toEqual(idsOf([...about, ...mentions]));
    expect(idsOf(found.filter(({ nordstellar }) => nordstellar.revision === 2))).toEqual(changed.sort());
    expect(found.filter(({ nordstellar }) => !nordstellar.detail)).toEqual([]);

    const before = await snapshot(place);
    const plan = await complete(`erase person ${ADDRESS} --dry-run`, NO_API);
    expect(plan).toMatchObject({ dry_run: true, redacted: 2, unmatched: [], not_done: [] });
    expect(plan.removed).toBeGreaterThanOrEqual(about.length);
    expect(await snapshot(place)).toEqual(before);

    const pending = addAbout(sandbox);
    expect((await run(SYNC, trap("SIGKILL", 1, "before .*(/events/|/_bulk)"))).signal).toBe("SIGKILL");
    const killed = await run(ERASE, { ...NO_API, ...trap("SIGKILL", ...place.replacing, { fromStart: true }) });
    expect(killed.signal, killed.stderr).toBe("SIGKILL");
    expect(naming(await place.everything())).not.toEqual([]);

    await complete(ERASE, NO_API);
    await expectErased(feed, [...about, queued, pending], mentions);
    const post = JSON.stringify((await place.documents()).find(({ event }) => event.id === mentions[1].id));
    for (const neighbour of NEIGHBOURS) expect(post).toContain(neighbour);
    expect(await complete("verify", NO_API)).toMatchObject({ differences: [] });
  });
}

/** An index refuses a deleted id for a while, which a lift must get past. */
export function testLifting(makePlace) {
  it("erases an event and a project, lists them, and loads the event again after a lift", async () => {
    const feed = await openDiscreetFeed({ events: 6, from: daysAgo(40) }, makePlace);
    const { sandbox, place, run, complete } = feed;
    const [kept, project] = sandbox.projects;
    const [event] = sandbox.summaries(kept.id);
    await complete(SYNC);
    await place.rememberDeletions?.();
    const file = join(sandbox.dir, "ids.txt");
    writeFileSync(file, `${crypto.randomUUID()}\n${event.id.toUpperCase()}\n`);
    const erased = await run(`erase event --file ${file} --yes`, NO_API);
    expect(expectExit(erased, 0)).toMatchObject({ removed: 1, redacted: 0, unmatched: [1], not_done: [] });
    expect(loggedWarnings(erased)).toMatch(/match/);
    expect(await complete(`erase project ${project.id} --yes`, NO_API)).toMatchObject({ removed: 3, unmatched: [] });

    flip(sandbox, event);
    sandbox.addEvent({ project: project.id, date: daysAgo(1) });
    sandbox.resetCounts();
    expect(await complete("reconcile")).toMatchObject({ delivered: 0, vanished: 0 });
    expect(sandbox.counts.detail).toBe(0);
    await expectErased(feed, [event, ...sandbox.summaries(project.id)], []);
    const { lines } = await run("erase list", NO_API);
    const row = (kind, removed) => ({ kind, erased_at: expect.stringMatching(/^\d{4}-.*Z$/), removed, redacted: 0 });
    expect(lines).toEqual(expect.arrayContaining([row("event", 1), row("project", 3)]));

    await complete(`erase lift ${event.id}`, NO_API);
    expect(await complete("reconcile")).toMatchObject({ delivered: 1, failed: 0 });
    expect((await idsIn(place)).sort()).toEqual(idsOf(sandbox.summaries(kept.id)));
    expect(await complete("verify", NO_API)).toMatchObject({ checked: 3, differences: [] });
  });
}

/** Guarantee 10, with the documents and the state in one kind of place. */
export function testStayingErased(makePlace) {
  it("keeps a person out through sync, --refetch, repair, an old copy and a rebuilt state", async () => {
    const feed = await openDiscreetFeed({ events: 2 }, makePlace);
    const { sandbox, place, run, complete } = feed;
    const { about, mentions } = addPerson(sandbox);
    const archive = place.isArchive ? place : folderPlace();
    const job = `${place.isArchive ? "" : `--sink ${archive.url} `}--sink ${place.url} --state ${place.url}`;
    const oldCopy = folderPlace();
    await Promise.all([complete(`${SYNC} ${job}`), complete(`${SYNC} --sink ${oldCopy.url}`)]);
    expect(await complete(`${ERASE} ${job}`)).toMatchObject({ removed: 3, redacted: 2, unmatched: [], not_done: [] });
    const staysErased = async (line, expected = {}) => {
      expect(await complete(`${line} ${job}`), line).toMatchObject(expected);
      await expectErased(feed, about, mentions);
      expect(naming((await archive.documents()).map((document) => JSON.stringify(document)))).toEqual([]);
    };

    for (const summary of [about[0], mentions[0]]) flip(sandbox, summary);
    about.push(addAbout(sandbox, SHOUTED));
    mentions.push(addMention(sandbox));
    await staysErased(SYNC, { delivered: 2, suppressed: expect.toSatisfy((count) => count >= 1) });
    await staysErased("backfill --refetch --from 41d", { delivered: 8 });
    await place.loseDocuments();
    await staysErased("verify --repair", { repaired: 8, missing: 0 });
    await staysErased(`replay --source ${oldCopy.url}`);

    await place.loseState();
    await staysErased(`replay --source ${archive.url}`);
    await staysErased("reconcile --from 41d", { vanished: 0 });
    expect((await run(`erase list ${job}`)).lines).toMatchObject([{ kind: "person", removed: 3, redacted: 2 }]);
    await staysErased("verify", { differences: [] });
  });
}

/** For a place with `withoutDelete`. */
export function testMissingRight(makePlace) {
  it("finds a missing right to delete before it changes anything", async () => {
    const { sandbox, place, run, complete } = await openDiscreetFeed({ events: 0 }, makePlace);
    addPerson(sandbox);
    await complete(SYNC);
    const [before, limited] = [await place.documents(), await place.withoutDelete()];
    for (const line of [ERASE, "prune --retention 10d --yes"]) {
      expect(expectExit(await run(line, limited), 2, "credentials").message).toMatch(/delete/i);
    }
    expect(await place.documents()).toEqual(before);
    expect(await run("erase list")).toMatchObject({ code: 0, lines: [] });
    expect(await complete("verify")).toMatchObject({ checked: before.length });
  });
}

import { expect, it } from "vitest";
import { daysAgo, expectExit, idsIn, loggedWarnings, newestOf } from "../job/feed.js";
import { folderPlace } from "../job/places.js";
import { MARKER } from "../job/secrets.js";
import { trap } from "../job/trap.js";
import { ADDRESS, addAbout, idsOf, NO_API, naming, openDiscreetFeed, snapshot } from "./person.js";

const holding = (texts, value) => texts.filter((text) => text.includes(value));
const killAt = (nth, pattern) => ({ ...NO_API, ...trap("SIGKILL", nth, pattern, { fromStart: true }) });

/** `prune` and `reprotect`, with the documents and the state in one kind of place. */
export function testUpkeep(makePlace) {
  it("prunes what has expired from the documents and the state, through a kill, and nothing brings it back", async () => {
    const { sandbox, place, run, complete } = await openDiscreetFeed({ events: 4, from: daysAgo(9) }, makePlace);
    const kept = sandbox.summaries();
    const expired = [50, 50, 90].map((days) => addAbout(sandbox, ADDRESS, { date: daysAgo(days) }));
    const queued = addAbout(sandbox, ADDRESS, { date: daysAgo(90) });
    sandbox.set({ failingEvents: [queued.id] });
    const [oldCopy, backfill] = [folderPlace(), "backfill --from 100d --retries 0"];
    await Promise.all([complete(backfill), complete(`${backfill} --sink ${oldCopy.url}`)]);

    const before = await snapshot(place);
    expect(await complete("prune --retention 10d --dry-run", NO_API)).toMatchObject({ dry_run: true, removed: 3 });
    expect(await snapshot(place)).toEqual(before);
    expect((await run("prune --retention 10d --yes", killAt(2, "before .*checkpoints"))).signal).toBe("SIGKILL");
    expect(await complete("prune --retention 10d --yes", NO_API)).toMatchObject({ not_done: [] });
    const expectPruned = async () => {
      expect((await idsIn(place)).sort()).toEqual(idsOf(kept));
      const everything = await place.everything();
      expect(naming(everything)).toEqual([]);
      for (const { id } of [...expired, queued]) expect(holding(everything, id)).toEqual([]);
    };
    await expectPruned();
    expect(await complete("verify", NO_API)).toMatchObject({ checked: 4, differences: [] });
    await complete(`replay --source ${oldCopy.url}`, NO_API);
    await expectPruned();
    if (!place.isArchive) return;

    await place.loseState();
    await complete(`replay --source ${place.url}`, NO_API);
    expect(await complete("backfill")).toMatchObject({ delivered: 0, failed: 0 });
    await expectPruned();
  });

  it("reprotects kept secrets in place, through a kill, and raises no alert again", async () => {
    const feed = await openDiscreetFeed({ events: 12, from: daysAgo(2), marker: MARKER }, makePlace);
    const { sandbox, place, run, complete } = feed;
    await complete("sync --secrets keep");
    const before = await place.documents();
    expect(before.filter(({ event }) => event.kind === "alert")).not.toEqual([]);
    expect(holding(await place.everything(), MARKER)).not.toEqual([]);
    await complete("sync --accept-changes");
    const verified = await run("verify", NO_API);
    expect(expectExit(verified, 0)).toMatchObject({ unprotected: 12 });
    expect(loggedWarnings(verified)).toContain("breachpipe reprotect");

    const stored = await snapshot(place);
    expect(await complete("reprotect --dry-run", NO_API)).toMatchObject({ dry_run: true, replaced: 12 });
    expect(await snapshot(place)).toEqual(stored);
    // In a versioned bucket this leaves an old version that only a listing of versions shows.
    const point = place.url.startsWith("s3:") ? place.replacing : [2, "before .*checkpoints"];
    expect((await run("reprotect --yes", killAt(...point))).signal).toBe("SIGKILL");
    expect(await complete("reprotect --yes", NO_API)).toMatchObject({ needs_refetch: 0, not_done: [] });
    expect(holding(await place.everything(), MARKER)).toEqual([]);
    const identity = ({ event, nordstellar }) => [event.id, event.created, nordstellar.revision];
    const after = newestOf(await place.documents());
    expect(after.map(identity).sort()).toEqual(before.map(identity).sort());
    expect(after.map(({ event, nordstellar }) => `${event.kind} ${nordstellar.secrets}`)).toEqual(
      Array(12).fill("event mask"),
    );
    expect(await complete("verify", NO_API)).toMatchObject({ checked: 12, unprotected: 0 });
    expect(sandbox.counts.detail).toBe(12);
  });
}

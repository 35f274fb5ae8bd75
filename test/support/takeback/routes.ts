import { expect, it } from "vitest";
import { daysAgo, expectExit, expectHolds, flip, idsIn, openFeed } from "../job/feed.js";
import { ADDRESS, addAbout, idsOf, NO_API } from "./person.js";

/** Guarantee 9, with every customer's documents and the state in one kind of place. */
export function testRoutes(makePlace) {
  it("gives each route its own projects alone, picks up a new project, and erases one customer", async () => {
    const { sandbox, place, run, complete } = await openFeed({ projects: 3, events: 6, from: daysAgo(2) }, makePlace);
    const [first, second, third] = sandbox.projects.map(({ id }) => id);
    const job = `--sink ${place.within("{project}").url} --state ${place.within("state").url}`;
    const routes = new Map([
      [place.within("north"), [first, second]],
      [place.within(third), [third]],
    ]);
    const expectApart = async (changed = []) => {
      for (const [route, projects] of routes) {
        const summaries = projects.flatMap((id) => sandbox.summaries(id));
        const changedHere = changed.filter((id) => idsOf(summaries).includes(id));
        await expectHolds(route, summaries, changedHere);
      }
    };
    const theirs = [first, third].map((project) => addAbout(sandbox, ADDRESS, { project }));
    const sync = `sync ${job} --route ${first}=north --route ${second}=north`;
    await complete(sync);
    await expectApart();

    const { id: added } = sandbox.addProject();
    routes.set(place.within(added), [added]);
    sandbox.addEvent({ project: added, date: daysAgo(1) });
    const changed = [flip(sandbox, sandbox.summaries(second)[0])];
    expect(await complete(`${sync} --lookback 3d`)).toMatchObject({ delivered: 2 });
    await expectApart(changed);

    const { message } = expectExit(await run(`${sync} --route ${third}=north`), 2, "configuration");
    expect(message).toMatch(new RegExp(`route of .*${third}.*north.*--accept-changes`));
    await expectApart(changed);

    // The state remembers the routes for the commands that only read or remove.
    expect(idsOf((await run(`find ${ADDRESS} ${job}`, NO_API)).lines)).toEqual(idsOf(theirs));
    expect(await complete(`erase project ${first} --yes ${job}`, NO_API)).toMatchObject({ removed: 3 });
    const [north] = routes.keys();
    expect([...new Set(await idsIn(north))].sort()).toEqual(idsOf(sandbox.summaries(second)));
    expect(await complete(`verify ${job}`)).toMatchObject({ checked: 6, differences: [] });
  });
}

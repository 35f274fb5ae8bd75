// Guarantee 9: customers stay apart.
import type { History, Run } from "../history.js";
import { short } from "../service.js";
import { demand, describe, isComplete, isSound } from "./terms.js";

export function customersStayApart({ world, scenario, lives, stranger }: History) {
  for (const { sink, route, entry } of world.writes.filter(({ by }) => by !== stranger)) {
    const { project } = lives.get(entry.id).event;
    const isInPlace = route === world.routes?.[project] && (!scenario.pinned || project === world.service.projects[0]);
    demand(
      isInPlace,
      "Written where another customer's belong",
      () => `${short(entry.id)} in the ${sink} ${route ?? ""}`,
    );
  }
}

/** For a run that selects the project which is not pinned. */
export function pinsAreKept(run: Run) {
  const isRefused = run.result.reason === "configuration" && run.result.delivered === 0;
  demand(isSound(run) ? isRefused : !isComplete(run), "A pin is ignored", () => describe(run));
}

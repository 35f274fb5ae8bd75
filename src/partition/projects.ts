import { UsageError } from "../errors.js";
import type { Root } from "../state/settings.js";
import type { Project, SinkJob, StateJob } from "./job.js";
import type { Screen } from "./screen.js";

const MAX_LISTED = 10;

export const describeProject = ({ id, name }: Project): string => `${JSON.stringify(name)} (${id})`;
export const projectsOf = (names: Record<string, string> = {}): Project[] =>
  Object.entries(names).map(([id, name]) => ({ id, name }));

function matching(projects: Project[], idOrName: string): Project[] | undefined {
  const wanted = idOrName.trim().toLowerCase();
  return [
    projects.filter(({ id }) => id === wanted),
    projects.filter(({ name }) => name === idOrName),
    projects.filter(({ name }) => name.trim().toLowerCase() === wanted),
    // The short id that `status` shows.
    projects.filter(({ id }) => id.slice(0, 8) === wanted),
  ].find((found) => found.length > 0);
}

/** The project with this id, or the only one with this name. */
export function findProject(projects: Project[], idOrName: string): Project {
  const matches = matching(projects, idOrName);
  if (matches?.[0] && matches.length === 1) return matches[0];
  const candidates = matches ?? projects;
  const listed = candidates.slice(0, MAX_LISTED).map(({ id, name }) => `${id} (${JSON.stringify(name)})`);
  const problem = matches ? "Several projects are named" : "No project has the id or name";
  const more = candidates.length > MAX_LISTED ? ", or another from: breachpipe projects list --all" : "";
  throw new UsageError(`${problem} ${JSON.stringify(idOrName)}. Give one of: ${listed.join(", ") || "(none)"}${more}`);
}

/** The projects that the service no longer lists, and that a selection may still name. */
export function formerProjects(job: Selection, root: Root | undefined, listed: Project[], screen?: Screen): Project[] {
  const named = [...(job.projects ?? []), ...(job.excludeProjects ?? [])].map((value) => value.trim().toLowerCase());
  const erased = Object.fromEntries(named.filter((id) => screen?.find("project", id)).map((id) => [id, id]));
  const ids = new Set(listed.map(({ id }) => id));
  return projectsOf({ ...erased, ...root?.excluded, ...root?.projects }).filter(({ id }) => !ids.has(id));
}

type Selection = Pick<SinkJob, "projects" | "excludeProjects" | "pinProjects" | "acceptChanges">;

/**
 * Applies the selection and the state's pin. `former` are projects that the state knows and the service no longer
 * lists: they can still be named, but a listed project of the same name comes first.
 */
export function chooseProjects(
  job: Selection,
  root: Pick<Root, "pinned"> | undefined,
  listed: Project[],
  former: Project[] = [],
): { chosen: Project[]; excluded: Project[] } {
  const find = (idOrName: string): Project =>
    findProject(!matching(listed, idOrName) && matching(former, idOrName) ? former : listed, idOrName);
  const [named, excluded] = [(job.projects ?? []).map(find), (job.excludeProjects ?? []).map(find)];
  const pinned = job.pinProjects && job.acceptChanges ? undefined : root?.pinned;
  const stranger = pinned && named.find(({ id }) => !pinned.includes(id));
  if (stranger) {
    throw new UsageError(
      `This state is pinned to ${pinned.join(", ")}, so it does not serve the project ${describeProject(stranger)}. ` +
        "Check --project, --sink and --state. To bind the state anew, pass --pin-projects --accept-changes.",
    );
  }
  const isWanted = (project: Project): boolean =>
    named.length > 0 ? named.includes(project) : (pinned?.includes(project.id) ?? true);
  return { chosen: [...listed, ...former].filter((one) => isWanted(one) && !excluded.includes(one)), excluded };
}

/** For commands that do not ask the API. A project that was always excluded may be unknown here, which is no error. */
export function storedProjects(job: StateJob, root: Root | undefined, all = projectsOf(root?.projects)): Project[] {
  const excludeProjects = job.excludeProjects?.filter((idOrName) => matching(all, idOrName));
  return chooseProjects({ projects: job.projects, excludeProjects }, root, all).chosen;
}

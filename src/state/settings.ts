import { z } from "zod";
import { type State, StateValue } from "./value.js";

/** What must stay the same from run to run, each in words that can be shown. Absent means not yet known. */
const settings = z.object({
  host: z.string().optional(),
  sinks: z.array(z.string()),
  filters: z.string(),
  secrets: z.string(),
});
export type Settings = z.infer<typeof settings>;

const root = z.object({
  settings,
  retentionMs: z.number().optional(),
  /** Names by id, of every project that a run has worked on. */
  projects: z.record(z.string(), z.string()),
  /** The ids of those that the service no longer lists. */
  gone: z.array(z.string()),
  /** Names by id, of the projects that --exclude-project has named and no run has chosen since. */
  excluded: z.record(z.string(), z.string()).default({}),
  /** The ids of the only projects that this state serves. */
  pinned: z.array(z.string()).optional(),
  /** By project id: what stands for `{project}` in the sinks. */
  routes: z.record(z.string(), z.string()).default({}),
  /** By sink that was taken out: those that came in at the same time, and inherit what it was owed. */
  successors: z.record(z.string(), z.array(z.string())).default({}),
});
export type Root = z.infer<typeof root>;

/** The value from which all the others are found. */
export function storedRoot(state: State): StateValue<Root> {
  return new StateValue(state, "settings", root);
}

const LABELS = { host: "the API host", sinks: "the sinks", filters: "the filters", secrets: "the secrets settings" };

/** One phrase for each difference. */
export function changesBetween(stored: Settings, current: Settings): string[] {
  return (["host", "sinks", "filters", "secrets"] as const).flatMap((key) => {
    const [before, after] = [stored[key], current[key]].map((value) => value && [value].flat().join(", "));
    return before && after && before !== after ? [`${LABELS[key]} changed from [${before}] to [${after}]`] : [];
  });
}

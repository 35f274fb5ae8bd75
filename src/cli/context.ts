import type { Environment } from "../config/credentials.js";
import type { Layer } from "../config/settings.js";
import type { Runtime } from "../runtime.js";
import type { Stop } from "../stop.js";
import type { Settings } from "./options.js";
import type { ProgressDisplay } from "./terminal/progress.js";

/** What a command gets. */
export interface Context {
  /** Its full name, such as `failures list`. */
  command: string;
  /** The arguments after the name, as many as the command's row allows. */
  args: string[];
  settings: Settings;
  /** What was typed on the command line, as against variables, the file and defaults. */
  flags: Layer;
  env: Environment;
  /** When the command began, in epoch milliseconds. Relative times count from here. */
  now: number;
  runtime: Runtime;
  progress: ProgressDisplay;
  stop: Stop;
}

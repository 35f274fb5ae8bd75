import type { Environment } from "../config/credentials.js";
import type { Layer } from "../config/settings.js";
import { readOption, readVariables } from "../config/settings.js";
import { type CommandLine, checkCommandLine } from "./arguments.js";
import type { Command } from "./commands.js";
import { OPTIONS, readSettings, type Settings } from "./options.js";

/** How to report. It is known even when the rest is wrong, so that the error is reported that way too. */
export type Style = Pick<Settings, "json" | "logLevel" | "logFormat" | "terminationLog">;

export type Invocation = { style: Style } & (
  | { command: Command; args: string[]; settings: Settings }
  | { error: unknown }
);

/** Puts flags, variables and the file together. It never throws. */
export async function readInvocation(line: CommandLine, env: Environment): Promise<Invocation> {
  const layers = [line.layer, readVariables(OPTIONS, env)];
  try {
    const path = readOption(OPTIONS, "config", layers);
    if (path !== undefined) layers.push((await import("../config/file.js")).readConfigFile(OPTIONS, path));
    const { command, args } = checkCommandLine(line);
    const settings = readSettings(command.name, layers);
    return { style: settings, command, args, settings };
  } catch (error) {
    const style = {
      json: orDefault("json", layers),
      logLevel: orDefault("logLevel", layers),
      logFormat: orDefault("logFormat", layers),
      terminationLog: orDefault("terminationLog", layers),
    };
    return { style, error };
  }
}

function orDefault<Name extends keyof Style>(name: Name, layers: Layer[]): Settings[Name] {
  try {
    return readOption(OPTIONS, name, layers);
  } catch {
    return readOption(OPTIONS, name, []);
  }
}

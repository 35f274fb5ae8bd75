import { parseArgs } from "node:util";
import { refuseSecret } from "../config/credentials.js";
import { keyOf } from "../config/option.js";
import type { Layer } from "../config/settings.js";
import { didYouMean, quoted } from "../config/suggest.js";
import { UsageError } from "../errors.js";
import { COMMANDS, type Command, commandsUnder } from "./commands.js";
import { isSwitch, OPTION_NAMES, type OptionName, takes } from "./options.js";

const BY_KEY = new Map(OPTION_NAMES.map((name) => [keyOf(name), name]));
const BUILT_IN = /^(h|help|V|version)$/;

interface Flag {
  key: string;
  /** With its dashes, and without its value. */
  typed: string;
  value?: string;
}

/** A command line taken apart, but not yet judged: even a wrong one says how its error is to be reported. */
export interface CommandLine {
  /** What is not a flag: the command's name, then its arguments. */
  words: string[];
  command?: Command;
  flags: Flag[];
  layer: Layer;
  help: boolean;
  version: boolean;
}

export function readCommandLine(argv: string[]): CommandLine {
  const options = Object.fromEntries(
    [...BY_KEY].map(([key, name]) => [key, { type: isSwitch(name) ? "boolean" : "string" } as const]),
  );
  const words: string[] = [];
  const flags: Flag[] = [];
  const read = (args: string[]): void => {
    for (const token of parseArgs({ args, options, strict: false, tokens: true }).tokens) {
      if (token.kind === "positional") words.push(token.value);
      if (token.kind !== "option") continue;
      const tookFlag = !token.inlineValue && token.value?.startsWith("--");
      flags.push({ key: token.name, typed: token.rawName, value: tookFlag ? undefined : token.value });
      if (tookFlag) {
        read(args.slice(token.index + 1));
        break;
      }
    }
  };
  read(argv);

  const has = (...keys: string[]): boolean => flags.some(({ key }) => keys.includes(key));
  const help = words[0] === "help" ? Boolean(words.shift()) : has("h", "help");
  const command = COMMANDS.find(({ name }) => name.split(" ").every((word, index) => word === words[index]));
  return { words, command, flags, layer: toLayer(flags), help, version: has("V", "version") };
}

function optionFor({ key, value }: Flag): { name: OptionName; text: string } | undefined {
  const name = BY_KEY.get(key);
  if (name) return { name, text: value ?? (isSwitch(name) ? "true" : "") };
  const negated = key.startsWith("no-") && value === undefined ? BY_KEY.get(key.slice("no-".length)) : undefined;
  return negated && isSwitch(negated) ? { name: negated, text: "false" } : undefined;
}

function toLayer(flags: Flag[]): Layer {
  const layer: Layer = new Map();
  for (const { name, text } of flags.flatMap((flag) => optionFor(flag) ?? [])) {
    layer.set(name, { where: `--${keyOf(name)}`, texts: [...(layer.get(name)?.texts ?? []), text] });
  }
  return layer;
}

const usage = (message: string): UsageError => new UsageError(message, "usage");

/** Throws for an unknown command or flag, or a wrong number of arguments. */
export function checkCommandLine({ words, command, flags }: CommandLine): { command: Command; args: string[] } {
  // Flags come first: the value of an unknown one stands among the words, and may be a secret.
  for (const flag of flags) checkFlag(flag, command?.name);
  if (!command) throw unknownCommand(words);

  const args = words.slice(command.name.split(" ").length);
  const expected = command.args?.split(" ") ?? [];
  const least = expected.filter((arg) => !arg.startsWith("[")).length;
  if (args.length < least || (args.length > expected.length && !command.args?.includes("..."))) {
    const wanted = command.args ? `takes the arguments ${command.args}` : "takes no arguments, only flags";
    const hint = args.some((arg) => /\.(ya?ml|json)$/i.test(arg))
      ? "Put --config before a configuration file."
      : "Put quotes around a value with a space in it, and repeat a flag for each of its values.";
    throw usage(`${command.name} ${wanted}. ${args.length < least ? seeHelp(command.name) : hint}`);
  }
  return { command, args };
}

const seeHelp = (command?: string): string => `See breachpipe ${command ? `${command} ` : ""}--help.`;

function checkFlag(flag: Flag, command: string | undefined): void {
  if (BUILT_IN.test(flag.key)) return;
  const name = optionFor(flag)?.name;
  if (name) {
    if (command === undefined || takes(command, name)) return;
    const takers = COMMANDS.map((other) => other.name).filter((other) => takes(other, name));
    const hint = command === "sync" && name === "from" ? "The first sync starts at --since." : seeHelp(command);
    throw usage(`${command} does not take ${flag.typed}, which is for ${takers.join(", ")}. ${hint}`);
  }
  refuseSecret(flag.key, flag.typed);
  const keys = OPTION_NAMES.filter((known) => command === undefined || takes(command, known)).map(keyOf);
  const hint = flag.typed.startsWith("--")
    ? didYouMean(flag.key, [...keys, "help", "version"], "--")
    : " Flags start with two dashes.";
  throw usage(`Unknown flag${/^[\w-]+$/.test(flag.typed) ? quoted(flag.typed) : ""}.${hint} ${seeHelp(command)}`);
}

function unknownCommand([first, second]: string[]): UsageError {
  if (first === undefined) return usage(`Name a command, such as sync. ${seeHelp()}`);
  const nested = commandsUnder(first).map(({ name }) => name.slice(first.length + 1));
  if (nested.length > 0) {
    const hint = second === undefined ? "" : didYouMean(second, nested, `${first} `);
    return usage(`${first} needs one of: ${nested.join(", ")}.${hint}`);
  }
  const firstWords = COMMANDS.map(({ name }) => name.replace(/ .*/, ""));
  return usage(`Unknown command${quoted(first)}.${didYouMean(first, firstWords)} ${seeHelp()}`);
}

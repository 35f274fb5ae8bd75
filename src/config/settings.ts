import { UsageError } from "../errors.js";
import type { Range } from "../pipeline/job.js";
import { iso } from "../time.js";
import { type Given, type Layer, splitCommas } from "./given.js";
import type { SettingsOf } from "./option.js";
import { keyOf } from "./option.js";
import { isSwitch, OPTION_NAMES, type OPTIONS, type OptionName, optionOf, takes } from "./options.js";
import { quoted } from "./suggest.js";

/** Every option, parsed. One that the command does not take has its default. */
export type Settings = SettingsOf<typeof OPTIONS>;

/** One option, from the first layer that has it. */
export function readOption<Name extends OptionName>(name: Name, layers: Layer[]): Settings[Name] {
  const option = optionOf(name);
  const fallback = isSwitch(name) ? "false" : option.default;
  const given =
    layers.find((layer) => layer.has(name))?.get(name) ??
    (fallback === undefined ? undefined : { texts: [fallback], where: `--${keyOf(name)}` });
  const texts = option.repeatable === "commas" ? given?.texts.flatMap(splitCommas) : given?.texts;
  if (given && texts?.length === 0) throw new UsageError(`${given.where} needs a value.`, "usage");
  const values = given && texts?.map((text) => parse(name, text.trim(), given));
  return (option.repeatable ? values : values?.at(-1)) as Settings[Name];
}

function parse(name: OptionName, text: string, { where }: Given): unknown {
  if (text === "") throw new UsageError(`${where} needs a value.`, "usage");
  if (/\p{Cc}/u.test(text)) {
    throw new UsageError(
      `${where} holds a tab, line break or control character. Remove it; or, in a quoted path such as "C:\\temp", double each backslash.`,
      "usage",
    );
  }
  const { data, error } = optionOf(name).value.parser.safeParse(text);
  if (!error) return data;
  const shown = /^(URL|LOCATION)$/.test(optionOf(name).value.label) ? "" : quoted(text);
  throw new UsageError(`Invalid value${shown} for ${where}. ${error.issues[0]?.message}`, "usage");
}

/** Earlier layers win. What belongs to other commands is not even parsed, so that one file can serve them all. */
export function readSettings(command: string, layers: Layer[]): Settings {
  const entries = OPTION_NAMES.map((name) => [name, readOption(name, takes(command, name) ? layers : [])]);
  return Object.fromEntries(entries) as Settings;
}

/** `--from` and `--to`, as of `now`. */
export function rangeOf(settings: Pick<Settings, "from" | "to">, now: number): Range {
  const from = settings.from?.at(now);
  const to = settings.to?.at(now);
  if ((from ?? 0) < (to ?? now)) return { from, to };
  const end = to === undefined ? "now" : "--to";
  throw new UsageError(
    `--from (${iso(from ?? 0)}) must be before ${end} (${iso(to ?? now)}). The end is exclusive, and a duration counts back from now.`,
    "usage",
  );
}

/** Names a range as it was typed, so that tonight's `--from 90d` resumes last night's. */
export function labelOf({ from, to }: Pick<Settings, "from" | "to">): string {
  return `${from?.text ?? ""}..${to?.text ?? ""}`;
}

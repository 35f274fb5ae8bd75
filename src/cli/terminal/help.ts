import yargs, { type Argv } from "yargs";
import { ADMIN_COMMANDS } from "../../config/option.js";
import { type Command, commandsUnder } from "../commands.js";
import { describeDefault, flagOf, OPTION_NAMES, optionOf, takes } from "../options.js";

const MAX_WIDTH = 110;

const ADMIN_LOGIN = "BREACHPIPE_ADMIN_USER and BREACHPIPE_ADMIN_PASSWORD";
const SOURCES = `Each option is also a variable (--base-url is BREACHPIPE_BASE_URL) and a key in the --config file.`;
const secretsLine = (variables = "BREACHPIPE_TOKEN or BREACHPIPE_API_KEY"): string =>
  `Secrets are never flags: set ${variables}, or name a file in its _FILE twin.`;

const EXIT_CODES = `Exit codes:
  0 complete    1 failed    2 usage, configuration or credentials
  69 out of requests: wait    75 stopped with work left: run it again`;

function layout(usage: string): Argv {
  const width = Math.min(process.stdout.columns || MAX_WIDTH, MAX_WIDTH);
  return yargs().scriptName("").locale("en").help(false).version(false).wrap(width).usage(usage);
}

/** Appended as they are, since a wrapped command cannot be copied. */
const examplesOf = (lines: string[]): string => `Examples:\n${lines.map((line) => `  breachpipe ${line}`).join("\n")}`;
const synopsis = ({ name, args }: Command): string => (args ? `${name} ${args}` : name);

export async function commandHelp(command: Command): Promise<string> {
  const page = layout(`Usage: breachpipe ${synopsis(command)} [options]\n\n${command.summary}.`);
  for (const name of OPTION_NAMES.filter((name) => takes(command.name, name))) {
    const { help, section, repeatable } = optionOf(name);
    const notes = [repeatable && "repeatable", describeDefault(name) && `default: ${describeDefault(name)}`];
    const note = notes.filter(Boolean).join("; ");
    page.option(flagOf(name).slice(2), { group: `${section} options:`, describe: note ? `${help} (${note})` : help });
  }
  const isAdmin = ADMIN_COMMANDS.includes(command.name.replace(/ .*/, ""));
  const times =
    takes(command.name, "since") || takes(command.name, "from")
      ? ["A TIME is a date, a date-time (UTC by default), now, or a duration ago: 90d."]
      : [];
  return [
    await page.getHelp(),
    examplesOf(command.examples),
    [...(command.notes ?? []), ...times, SOURCES, secretsLine(isAdmin ? ADMIN_LOGIN : undefined)].join("\n"),
  ].join("\n\n");
}

/** All commands, or those under one word. */
export async function overview(word: string | undefined): Promise<string> {
  const commands = commandsUnder(word);
  const page = layout(
    "Usage: breachpipe COMMAND [options]\n\nLoads NordStellar findings into a folder, S3, Elasticsearch, OpenSearch or Splunk.",
  );
  for (const command of commands) page.command(synopsis(command), command.summary);
  page.option("help", { alias: "h", describe: "Show a command's options and examples" });
  page.option("version", { describe: "Show the version" });
  const examples = commands.flatMap(({ examples }) => examples.slice(0, 1)).slice(0, 6);
  return [await page.getHelp(), examplesOf(examples), `${SOURCES}\n${secretsLine()}`, EXIT_CODES].join("\n\n");
}

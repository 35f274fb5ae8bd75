import yargs, { type Argv } from "yargs";
import { ADMIN_VARIABLES, TOKEN_VARIABLES } from "../../api/options.js";
import { ADMIN_COMMANDS } from "../../config/option.js";
import { type Command, commandsUnder } from "../commands.js";
import { describeDefault, flagOf, OPTION_NAMES, optionOf, takes } from "../options.js";

const MAX_WIDTH = 110;

const SOURCES = `Each option is also a variable (--base-url is BREACHPIPE_BASE_URL) and a key in the --config file.`;
const secretsLine = (variables: string): string =>
  `Secrets are never flags: set ${variables}, or name a file in its _FILE twin.`;

const EXIT_CODES = `Exit codes:
  0 complete    1 failed    2 usage, configuration or credentials
  69 out of requests: wait    75 stopped with work left: run it again`;

const width = (): number => Math.min(process.stdout.columns || MAX_WIDTH, MAX_WIDTH);

const layout = (text: string): Argv =>
  yargs().scriptName("").locale("en").help(false).version(false).wrap(width()).usage(text);

const paragraph = async (lines: string[]): Promise<string> => (await layout(lines.join("\n")).getHelp()).trimEnd();

/** A long one goes on after a backslash, so that it can still be copied into a shell. */
function example(line: string): string {
  const whole = `  breachpipe ${line}`;
  const end = whole.length > width() ? whole.lastIndexOf(" --", width() - 2) : -1;
  return end < 0 ? whole : `${whole.slice(0, end)} \\\n   ${whole.slice(end)}`;
}

const examplesOf = (lines: string[]): string => `Examples:\n${lines.map(example).join("\n")}`;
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
    await paragraph([
      ...(command.notes ?? []),
      ...times,
      SOURCES,
      secretsLine(isAdmin ? ADMIN_VARIABLES : TOKEN_VARIABLES),
    ]),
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
  return [
    await page.getHelp(),
    examplesOf(examples),
    await paragraph([SOURCES, secretsLine(TOKEN_VARIABLES)]),
    EXIT_CODES,
  ].join("\n\n");
}

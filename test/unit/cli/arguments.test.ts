import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readCommandLine, readInvocation } from "../../../src/cli/arguments.js";
import { COMMANDS } from "../../../src/cli/commands.js";
import { exitCode } from "../../../src/cli/exit-code.js";
import { tempFolder } from "../../support/cli.js";

const invoke = (line: string, env = {}) => readInvocation(readCommandLine(line.split(" ")), env);

test("flags may come before the command, take = and -, and be negated", async () => {
  const invocation = await invoke("--retries=1 sync --sink - --sink /b --retries 2 --no-dry-run --json=no", {
    BREACHPIPE_DRY_RUN: "true",
    BREACHPIPE_SINK: "/c",
  });
  const settings = { retries: 2, dryRun: false, json: false, sink: [{ kind: "stdout" }, { path: "/b" }] };
  expect(invocation).toMatchObject({ command: { name: "sync" }, settings });
});

test.each([
  ["snyc", /Unknown command "snyc". Did you mean sync\?/],
  ["sync --snik hunter2", /Did you mean --sink\?/],
  ["sync --timeout=hunter2", /Did you mean --request-timeout\?/],
  ["sync --baseUrl hunter2", /Did you mean --base-url\?/],
  ["sync -sink hunter2", /two dashes/],
  ["sync --from 2025-01-01", /sync does not take --from, which is for backfill, reconcile/],
  ["sync --from 90d", /starts at --since/],
  ["sync hunter2", /takes no arguments/],
  ["sync hunter2.yaml", /Put --config before/],
  ["sync --sink", /--sink needs a value/],
  ["sync --no-sink", /Unknown flag "--no-sink"/],
  ["sync --no-json=hunter2", /Unknown flag "--no-json"/],
  ["sync --sink.password hunter2", /Unknown flag\./],
  ["sync --sink --dryrun", /Did you mean --dry-run/],
  ["sync --get-yargs-completions", /Unknown flag/],
  ["sync --dry-run false", /takes no arguments/],
  ["failures lst", /needs one of: list, retry, drop.*Did you mean failures list/],
  ["tokens", /needs one of: create, list, get, delete, rotate\.$/],
  ["tokens get", /takes the arguments ID/],
  ["sync --sink=", /--sink needs a value/],
  ["--token hunter2 sync", /BREACHPIPE_TOKEN/],
  ["sync --elastic-password=hunter2", /BREACHPIPE_ELASTIC_PASSWORD/],
  ["https://u:hunter2@host", /Unknown command\./],
])("%s is a usage error", async (line, message) => {
  const invocation = await invoke(line);
  expect(invocation).toMatchObject({ error: { reason: "usage", message: expect.stringMatching(message) } });
  expect(invocation).toMatchObject({ error: { message: expect.not.stringContaining("hunter2") } });
});

test.each([
  ["sync --dry-run=yes", { dryRun: true }],
  ["sync --dry-run=1", { dryRun: true }],
  ["sync --dry-run=false", { dryRun: false }],
  ["sync --no-dry-run --dry-run", { dryRun: true }],
  ["--json sync", { json: true }],
  ["--json -- sync", { json: true }],
  ["sync --project 007 --project 1e3 --project 0x10 --project true", { project: ["007", "1e3", "0x10", "true"] }],
  [`sync --project -x --project=--json --project='a' --project=a=b`, { project: ["-x", "--json", "'a'", "a=b"] }],
  ["sync --project help --project -h", { project: ["help", "-h"] }],
  ["events --file - resolve", { file: "-" }],
])("%s keeps its values", async (line, settings) => {
  expect(await invoke(line)).toMatchObject({ settings });
});

test.each(["007", "1e3", "help", "list", "true"])("the argument %s stays as it is", async (id) => {
  expect(await invoke(`tokens get --reveal ${id}`)).toMatchObject({ command: { name: "tokens get" }, args: [id] });
});

test.each(["help events get", "events get -h", "--help events get"])("`%s` asks for help", (line) => {
  expect(readCommandLine(line.split(" "))).toMatchObject({ help: true, command: { name: "events get" } });
});

test("any line gives a command or a usage error, and no error holds a secret", async () => {
  const secret = "s3cr3tS3cr3tS3cr3tS3cr3t";
  const words =
    "sync tokens get help -- - --- -x --sink --json --no-json --token --_ --$0 --__proto__ --constructor --= =";
  const word = fc.constantFrom(...words.split(" "), "", secret, `--token=${secret}`, `--${secret}`, `-${secret}`);
  const property = fc.asyncProperty(fc.array(word, { maxLength: 5 }), async (argv) => {
    const { error } = await readInvocation(readCommandLine(argv), {});
    return !error || (error.reason === "usage" && !error.message.includes(secret));
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test.each([
  [
    "sync",
    { BREACHPIPE_PROJECT: "", BREACHPIPE_TYPE: " " },
    "",
    [/^BREACHPIPE_PROJECT is empty/, /^BREACHPIPE_TYPE is/],
  ],
  ["sync", {}, "project: []\nmin-risk:\nstate:", [/^project .*line 1\) is empty/, /^min-risk .*line 2\) is empty/]],
  ["sync --project a", { BREACHPIPE_PROJECT: "" }, "project:", []],
  ["sync", { BREACHPIPE_PROJECT: "" }, "project: a", []],
  ["tokens list", { BREACHPIPE_PROJECT: "" }, "", []],
])("`%s` with %j and the file %j warns if an empty selection takes effect", async (line, env, file, expected) => {
  const path = join(tempFolder(), "job.yaml");
  writeFileSync(path, file);
  const { warnings } = await invoke(line, { ...env, BREACHPIPE_CONFIG: path });
  expect(warnings).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});

test("a wrong line still says how to report it", async () => {
  expect(await invoke("sync --sink --json --log-level loud")).toMatchObject({
    error: { message: "--sink needs a value." },
    style: { json: true, logLevel: "info" },
  });
});

test.each(COMMANDS.flatMap(({ name, examples }) => examples.map((example) => [example, name])))(
  "the example `%s` parses",
  async (example, name) => {
    expect(await invoke(example.replace(/ --config \S+/, ""))).toMatchObject({ command: { name } });
  },
);

test.each([
  ["complete", undefined, 0],
  ["failed", "sink", 1],
  ["failed", "internal", 1],
  ["failed", "usage", 2],
  ["failed", "configuration", 2],
  ["failed", "credentials", 2],
  ["incomplete", "quota", 69],
  ["incomplete", "budget", 69],
  ["incomplete", "signal", 75],
  ["incomplete", "runtime", 75],
  ["incomplete", "busy", 75],
] as const)("%s for %s exits %d", (status, reason, code) => expect(exitCode({ status, reason })).toBe(code));

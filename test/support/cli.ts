import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll } from "vitest";
import { isObject, type JsonObject, parseJson } from "../../src/json.js";

const BIN = fileURLToPath(new URL("../../dist/cli/bin.js", import.meta.url));

// From Node 22 on, this shortens each of the thousands of starts.
const NODE_COMPILE_CACHE = fileURLToPath(new URL("../../node_modules/.cache/node", import.meta.url));

interface CliOptions {
  /** All that the process sees, beside PATH and a HOME. */
  env?: Record<string, string | undefined>;
  /** A new temporary folder by default. */
  cwd?: string;
  /** Standard input, which is otherwise empty. */
  input?: string | Buffer;
  /** A command to put before node, such as one that sets a limit. */
  launcher?: string[];
}

export interface CliRun {
  /** Null when a signal killed it. */
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
  /** Standard output, when it is exactly one JSON object. */
  result?: JsonObject;
  /** The JSON lines of standard output. */
  lines: JsonObject[];
  /** The JSON lines of standard error, each with `level` (a word) and `msg`. */
  logs: JsonObject[];
  cwd: string;
}

interface RunningCli {
  child: ChildProcessWithoutNullStreams;
  cwd: string;
  /** Resolves with the match once standard output or error holds one; rejects if the process ends first. */
  waitFor(pattern: RegExp): Promise<RegExpExecArray>;
  done: Promise<CliRun>;
}

const folders: string[] = [];
const children = new Set<ChildProcessWithoutNullStreams>();

afterAll(() => {
  for (const child of children) child.kill("SIGKILL");
  for (const folder of folders.splice(0)) rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
});

/** Removed when the test file ends. */
export function tempFolder(): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "breachpipe-")));
  folders.push(folder);
  return folder;
}

const jsonLines = (text: string): JsonObject[] => text.split("\n").map(parseJson).filter(isObject);

/** Starts the built executable. Whatever still runs when the test file ends is killed. */
export function startCli(args: string[], options: CliOptions = {}): RunningCli {
  const { env, cwd = tempFolder(), input, launcher = [] } = options;
  const [program, ...words] = [...launcher, process.execPath, BIN, ...args];
  const child = spawn(program, words, {
    cwd,
    env: { PATH: process.env.PATH, HOME: cwd, AWS_EC2_METADATA_DISABLED: "true", NODE_COMPILE_CACHE, ...env },
  });
  children.add(child);
  const text = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (chunk) => {
      text[name] += chunk;
    });
  }
  // The process may end without reading its input.
  child.stdin.on("error", () => {}).end(input);

  const done = new Promise<CliRun>((resolve, reject) => {
    child.on("error", reject).on("close", (code, signal) => {
      children.delete(child);
      const whole = parseJson(text.stdout);
      const result = isObject(whole) ? whole : undefined;
      resolve({ code, signal, ...text, result, lines: jsonLines(text.stdout), logs: jsonLines(text.stderr), cwd });
    });
  });

  const waitFor = (pattern: RegExp): Promise<RegExpExecArray> =>
    new Promise((resolve, reject) => {
      const look = () => {
        const match = pattern.exec(text.stdout) ?? pattern.exec(text.stderr);
        if (match) resolve(match);
      };
      look();
      child.stdout.on("data", look);
      child.stderr.on("data", look);
      done.then(() => reject(new Error(`It ended without printing ${pattern}:\n${text.stderr}`)), reject);
    });

  return { child, cwd, waitFor, done };
}

export function runCli(args: string[], options?: CliOptions): Promise<CliRun> {
  return startCli(args, options).done;
}

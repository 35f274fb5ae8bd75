import { tokenExpiry } from "../../api/token-expiry.js";
import type { Location } from "../../destinations/location.js";
import { openSink } from "../../destinations/open.js";
import { requireSinks, statePlace } from "../../destinations/places.js";
import { compareSettings } from "../../pipeline/open.js";
import { findProject } from "../../pipeline/projects.js";
import { type Outcome, outcomeOf, reportQuota } from "../../result.js";
import { silentLog } from "../../runtime.js";
import type { Run } from "../commands.js";
import { connectionOf, readAuth } from "../connect.js";
import type { Context } from "../context.js";
import { exitCode } from "../exit-code.js";
import { openNormalizer } from "../normalizer.js";
import { using, withClient, withSinkJob, withStateJob } from "../open.js";
import { count, minute } from "../terminal/format.js";
import { print, printJson } from "../terminal/output.js";
import { describeQuota } from "../terminal/summary.js";
import { paint, plain } from "../terminal/text.js";

interface Check {
  check: "configuration" | "api" | "state" | "settings" | "sink";
  location?: string;
  status: "ok" | "failed" | "skipped";
  reason?: string;
  /** What was found, or the cause and the remedy. */
  message: string;
}

const COLOURS = { ok: "green", failed: "red", skipped: "grey" } as const;

export const run: Run = async (context) => {
  const { sink = [], baseUrl, json, dryRun } = context.settings;
  const failures: Outcome[] = [];
  const attempt = async (check: Check["check"], work: () => Promise<string>, location?: string): Promise<Check> => {
    if (dryRun && (check === "state" || check === "sink")) {
      return { check, location, status: "skipped", message: "Trying it would write, and this is a dry run." };
    }
    try {
      return { check, location, status: "ok", message: await work() };
    } catch (error) {
      const outcome = outcomeOf(error);
      const { reason, message = "" } = outcome;
      const repeated = failures.some((earlier) => earlier.message === message);
      if (repeated) return { check, location, status: "skipped", message: "It has the same fault as another check." };
      failures.push(outcome);
      return { check, location, status: "failed", reason, message };
    }
  };

  const configuration = await attempt("configuration", () => checkConfiguration(context));
  // Together, since each one that is down takes all its retries to say so.
  const [api, state, ...sinks] = await Promise.all([
    attempt("api", () => checkApi(context), baseUrl),
    attempt("state", () => checkState(context)),
    ...sink.map((location) => attempt("sink", () => checkSink(context, location), location.name)),
  ]);
  const settings: Check =
    configuration.status === "failed" || state.status === "failed"
      ? { check: "settings", status: "skipped", message: "It needs the configuration and the state." }
      : await attempt("settings", () => checkSettings(context, api.status === "ok"));

  const checks = [configuration, api, state, settings, ...sinks];
  const outcome = conclude(failures);
  await (json ? printJson({ ...outcome, checks }) : print(checks.map(describe).join("\n")));
  return outcome;
};

/** A fault that running again cannot mend names the outcome, and a spent quota does so last. */
function conclude(failures: Outcome[]): Outcome {
  const worst = [2, 1, 69, 75].flatMap((code) => failures.filter((failure) => exitCode(failure) === code))[0];
  if (!worst) return { status: "complete" };
  return { ...worst, message: `${count(failures.length, "check")} did not pass. Each says what to do.` };
}

function describe({ check, location, status, message }: Check): string {
  // An error names its location itself.
  const isNamed = location === undefined || (status === "failed" && message.includes(location));
  const text = plain(isNamed ? message : `${location}: ${message}`);
  return `${paint(COLOURS[status], status.padEnd(7))}  ${check.padEnd(13)}  ${text}`;
}

async function checkConfiguration(context: Context): Promise<string> {
  const { sink, state, secrets } = context.settings;
  connectionOf(context);
  const sinks = requireSinks(sink);
  statePlace(sinks, state);
  await openNormalizer(context);
  return `${count(sinks.length, "sink")}, with --secrets ${secrets}.`;
}

function checkApi(context: Context): Promise<string> {
  const { settings, env, stop } = context;
  return withClient(context, async (client) => {
    const listed = await client.projects(stop.signal);
    for (const name of [...(settings.project ?? []), ...(settings.excludeProject ?? [])]) findProject(listed, name);
    const auth = readAuth(env);
    const expiry = "token" in auth ? tokenExpiry(auth.token.value().replace(/^Bearer +/i, "")) : undefined;
    const quota = reportQuota(client.usage().quota);
    return [
      `${count(listed.length, "project")}.`,
      quota ? describeQuota(quota) : "It reports no quota.",
      ...(expiry === undefined ? [] : [`The token expires at ${minute(expiry)} UTC.`]),
    ].join(" ");
  });
}

function checkState(context: Context): Promise<string> {
  return withStateJob(context, async ({ state }) => {
    await state.check();
    return `${state.name}: Conditional writes work.`;
  });
}

function checkSink(context: Context, location: Location): Promise<string> {
  return using(openSink(location, connectionOf(context)), async (sink) => {
    await sink.check(context.stop.signal);
    return "Ready for documents.";
  });
}

/** Without a working API, everything but its host is still compared. */
async function checkSettings(loud: Context, withApi: boolean): Promise<string> {
  // The earlier checks have given their warnings.
  const context = { ...loud, runtime: { ...loud.runtime, log: silentLog } };
  await withSinkJob(context, (job) =>
    withApi ? withClient(context, (source) => compareSettings({ ...job, source })) : compareSettings(job),
  );
  return context.settings.acceptChanges ? "Any change is accepted." : "Nothing differs from what the state remembers.";
}

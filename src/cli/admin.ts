import { type AdminClient, createAdminClient } from "../api/admin.js";
import { readSecret } from "../config/credentials.js";
import { readNetwork } from "../config/network.js";
import { UsageError } from "../errors.js";
import type { Outcome } from "../result.js";
import type { Context } from "./context.js";
import { using } from "./open.js";
import { printEither } from "./terminal/record.js";
import { plain } from "./terminal/text.js";

async function openAdmin({ settings, env, runtime, stop }: Context): Promise<AdminClient> {
  const adminUrl = settings.adminUrl ?? settings.baseUrl;
  if (adminUrl === undefined) {
    throw new UsageError("Say where the administrative API is: pass --admin-url, or set BREACHPIPE_ADMIN_URL.");
  }
  const [user, password] = [readSecret(env, "adminUser"), readSecret(env, "adminPassword")];
  if (!user || !password) {
    throw new UsageError(
      "The administrative API takes no token. Set BREACHPIPE_ADMIN_USER and BREACHPIPE_ADMIN_PASSWORD, or name files in their _FILE twins.",
      "credentials",
    );
  }
  const { retries, requestTimeout: requestTimeoutMs } = settings;
  const network = readNetwork(env, settings);
  const admin = createAdminClient({ adminUrl, user, password, network, runtime, retries, requestTimeoutMs });
  stop.requestSignal.addEventListener("abort", () => void admin.close());
  return admin;
}

export function withAdmin<Result>(context: Context, use: (admin: AdminClient) => Promise<Result>): Promise<Result> {
  return using(openAdmin(context), use);
}

/** The whole of a dry run. `action` follows "Would". */
export function printIntent(context: Context, action: string): Promise<Outcome> {
  const message = `Would ${action}.`;
  return printEither(context, { dry_run: true, message }, plain(message));
}

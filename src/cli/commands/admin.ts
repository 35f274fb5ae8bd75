import { type AdminClient, checkTokenId, createAdminClient, type Token, type Webhook } from "../../api/admin.js";
import { readSecret } from "../../config/credentials.js";
import { readNetwork } from "../../config/network.js";
import { checkWebhookUrl, isSameUrl } from "../../config/url.js";
import { ApiError, BreachpipeError, UsageError } from "../../errors.js";
import { scrubUrl } from "../../findings/secrets/scrub.js";
import { REDACTED } from "../../findings/values.js";
import { rotateToken, successorOf } from "../../operations/rotate.js";
import type { Outcome } from "../../result.js";
import type { Run } from "../commands.js";
import type { Context } from "../context.js";
import { using } from "../open.js";
import { confirm } from "../terminal/confirm.js";
import { printListing } from "../terminal/listing.js";
import { printEither, printRecord } from "../terminal/record.js";
import { plain } from "../terminal/text.js";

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

function withAdmin<Result>(context: Context, use: (admin: AdminClient) => Promise<Result>): Promise<Result> {
  return using(openAdmin(context), use);
}

/** The whole of a dry run. `action` follows "Would". */
function printIntent(context: Context, action: string): Promise<Outcome> {
  const message = `Would ${action}.`;
  return printEither(context, { dry_run: true, message }, plain(message));
}

const idOf = ({ args }: Context): string => checkTokenId(args[0] ?? "");

/** Alone on standard output, so that it can be redirected into a file. */
const printSecret = (context: Context, token: Token): Promise<Outcome> =>
  printEither(context, token, plain(token.token));

export const createToken: Run = async (context) => {
  const id = context.args.length > 0 ? idOf(context) : undefined;
  if (context.settings.dryRun) return printIntent(context, id ? `create the token ${id}` : "create a token");
  const token = await withAdmin(context, (admin) => admin.createToken(id, context.stop.signal));
  const message = `Created the token ${token.id}. Try it as BREACHPIPE_API_KEY with: breachpipe check`;
  context.runtime.log.info({ id: token.id }, message);
  return printSecret(context, token);
};

export const listTokens: Run = async (context) => {
  const { tokenIds } = await withAdmin(context, (admin) => admin.user(context.stop.signal));
  const items = tokenIds.map((id) => ({ id }));
  return printListing(context, [{ items, more: false }], { noun: "tokens", head: ["id"], toRow: ({ id }) => [id] });
};

export const getToken: Run = async (context) => {
  const id = idOf(context);
  const token = await withAdmin(context, (admin) => admin.getToken(id, context.stop.signal));
  return context.settings.reveal
    ? printSecret(context, token)
    : printRecord(context, { id: token.id, token: REDACTED });
};

export const deleteToken: Run = async (context) => {
  const { settings, stop } = context;
  const id = idOf(context);
  if (settings.dryRun) return printIntent(context, `delete the token ${id}`);
  await withAdmin(context, async (admin) => {
    if (!settings.yes && !(await confirm(`Delete the token ${id}? Whatever uses it stops working.`, stop.signal))) {
      throw new BreachpipeError("declined", "Nothing was deleted.");
    }
    await admin.deleteToken(id, stop.signal);
  });
  return printEither(context, { id, deleted: true }, `Deleted the token ${id}.`);
};

export const rotate: Run = async (context) => {
  const { write: path, keepOld, dryRun } = context.settings;
  const oldId = idOf(context);
  const newId = checkTokenId(context.settings.newId ?? successorOf(oldId, context.now));
  if (path === undefined || path === "-") throw new UsageError("Name a file for the new token with --write.", "usage");
  if (newId === oldId) throw new UsageError("--new-id must differ from the old id: both exist for a moment.", "usage");
  if (dryRun) {
    const fate = keepOld ? "keep" : "delete";
    return printIntent(context, `create the token ${newId}, write it to ${path}, confirm it, and ${fate} ${oldId}`);
  }
  await withAdmin(context, (admin) => rotateToken(admin, { oldId, newId, path, keepOld }, context.stop.signal));
  const fate = keepOld ? `Once nothing uses ${oldId}, run: breachpipe tokens delete ${oldId}` : `Deleted ${oldId}.`;
  const result = { id: newId, file: path, old_id: oldId, old_deleted: !keepOld };
  return printEither(context, result, plain(`Wrote the new token ${newId} to ${path}, and confirmed it. ${fate}`));
};

/** A webhook's URL often carries a key in its query, so that is masked with the password. */
function shown({ settings }: Context, webhook: Webhook): Webhook {
  if (settings.reveal) return webhook;
  return { url: scrubUrl(webhook.url), username: webhook.username, password: webhook.password && REDACTED };
}

export const getUser: Run = async (context) => {
  const { username, tokenIds, webhook } = await withAdmin(context, (admin) => admin.user(context.stop.signal));
  return printRecord(context, { username, tokens: tokenIds, webhook: webhook ? shown(context, webhook) : null });
};

export const getWebhook: Run = async (context) => {
  const { webhook } = await withAdmin(context, (admin) => admin.user(context.stop.signal));
  if (!webhook) return printEither(context, { url: null }, "No webhook is set.");
  return printRecord(context, shown(context, webhook));
};

export const setWebhook: Run = async (context) => {
  const { args, env, settings, stop } = context;
  const url = checkWebhookUrl(args[0] ?? "");
  const [username, password] = [readSecret(env, "webhookUser")?.value(), readSecret(env, "webhookPassword")?.value()];
  if (!username !== !password) {
    throw new UsageError("Set both BREACHPIPE_WEBHOOK_USER and BREACHPIPE_WEBHOOK_PASSWORD, or neither.");
  }
  if (settings.dryRun) {
    return printIntent(context, `set the webhook to ${scrubUrl(url)}, ${username ? "with" : "without"} a login`);
  }
  const stored = await withAdmin(context, (admin) => admin.setWebhook({ url, username, password }, stop.signal));
  if (!isSameUrl(stored.url, url)) {
    throw new ApiError("The API's reply shows another URL than the one that was sent. Check it with webhook get.");
  }
  return printRecord(context, shown(context, stored));
};

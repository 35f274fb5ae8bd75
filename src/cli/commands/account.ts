import { checkWebhookUrl, type Webhook } from "../../api/admin.js";
import { readSecret } from "../../config/credentials.js";
import { ApiError, UsageError } from "../../errors.js";
import { scrubUrl } from "../../findings/secrets/scrub.js";
import { REDACTED } from "../../findings/values.js";
import { printIntent, withAdmin } from "../admin.js";
import type { Run } from "../commands.js";
import type { Context } from "../context.js";
import { printEither, printRecord } from "../terminal/record.js";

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
  if (!URL.canParse(stored.url) || new URL(stored.url).href !== new URL(url).href) {
    throw new ApiError("The API's reply shows another URL than the one that was sent. Check it with webhook get.");
  }
  return printRecord(context, shown(context, stored));
};

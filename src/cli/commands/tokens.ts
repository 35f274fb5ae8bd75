import { checkTokenId, type Token } from "../../api/admin.js";
import { BreachpipeError, UsageError } from "../../errors.js";
import { REDACTED } from "../../findings/values.js";
import { rotateToken, successorOf } from "../../operations/rotate.js";
import type { Outcome } from "../../result.js";
import { printIntent, withAdmin } from "../admin.js";
import type { Run } from "../commands.js";
import type { Context } from "../context.js";
import { confirm } from "../terminal/confirm.js";
import { printListing } from "../terminal/listing.js";
import { printEither, printRecord } from "../terminal/record.js";
import { plain } from "../terminal/text.js";

const idOf = ({ args }: Context): string => checkTokenId(args[0] ?? "");

/** Alone on standard output, so that it can be redirected into a file. */
const printSecret = (context: Context, token: Token): Promise<Outcome> =>
  printEither(context, token, plain(token.token));

export const create: Run = async (context) => {
  const id = context.args.length > 0 ? idOf(context) : undefined;
  if (context.settings.dryRun) return printIntent(context, id ? `create the token ${id}` : "create a token");
  const token = await withAdmin(context, (admin) => admin.createToken(id, context.stop.signal));
  context.runtime.log.info({ id: token.id }, `Created the token ${token.id}. Use it as BREACHPIPE_API_KEY.`);
  return printSecret(context, token);
};

export const list: Run = async (context) => {
  const { tokenIds } = await withAdmin(context, (admin) => admin.user(context.stop.signal));
  const items = tokenIds.map((id) => ({ id }));
  return printListing(context, [{ items, more: false }], { noun: "tokens", head: ["id"], toRow: ({ id }) => [id] });
};

export const get: Run = async (context) => {
  const id = idOf(context);
  const token = await withAdmin(context, (admin) => admin.getToken(id, context.stop.signal));
  return context.settings.reveal
    ? printSecret(context, token)
    : printRecord(context, { id: token.id, token: REDACTED });
};

export const remove: Run = async (context) => {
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

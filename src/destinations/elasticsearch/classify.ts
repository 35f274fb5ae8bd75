import { causes, describeReply, errorType, isBlock, isConflict, isTransient, type Reply, succeeded } from "./reply.js";

/** `superseded`: the index has seen a newer version. `fatal`: the index is at fault, not the document. */
type Verdict = "delivered" | "superseded" | "retry" | "rejected" | "fatal";

const INDEX_STATUSES = [401, 403, 404];
const INDEX_ERRORS: unknown[] = ["index_closed_exception", "invalid_index_name_exception", "validation_exception"];

export function classifyBulkItem(item: Reply): Verdict {
  if (succeeded(item)) return "delivered";
  if (isConflict(item)) return "superseded";
  if (isTransient(item)) return "retry";
  if (isBlock(item) || INDEX_STATUSES.includes(item.status) || INDEX_ERRORS.includes(errorType(item))) return "fatal";
  return item.status >= 400 ? "rejected" : "fatal";
}

/** The error types and the field. A name outside our mapping came from the finding, so it is left out like a value. */
export function rejectionReason(item: Reply, fields: ReadonlyMap<string, unknown>): string {
  const field = causes(item)
    .map(({ reason }) => /(?:field|for)[ =][["]([\w.@]{1,200})[\]"]/.exec(String(reason))?.[1])
    .find((name) => name !== undefined && fields.has(name));
  return describeReply(item) + (field ? `, in field ${field}` : "");
}

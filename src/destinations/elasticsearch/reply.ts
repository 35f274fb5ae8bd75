import { isObject, type JsonObject } from "../../json.js";

/** The answer to a request, or to one item of a bulk request. */
export interface Reply {
  status: number;
  /** Empty when the reply is not a JSON object. */
  body: JsonObject;
}

const MAX_CAUSES = 5;

export const succeeded = ({ status }: Reply): boolean => status >= 200 && status < 300;

/** The error and its `caused_by` chain. */
export function causes({ body }: Reply): JsonObject[] {
  const chain: JsonObject[] = [];
  for (let error = body.error; isObject(error) && chain.length < MAX_CAUSES; error = error.caused_by) chain.push(error);
  return chain;
}

export function errorType(reply: Reply): unknown {
  return causes(reply)[0]?.type;
}

export const isMissingIndex = (reply: Reply): boolean => errorType(reply) === "index_not_found_exception";

export const isConflict = (reply: Reply): boolean =>
  reply.status === 409 && errorType(reply) === "version_conflict_engine_exception";

export const isBlock = (reply: Reply): boolean => errorType(reply) === "cluster_block_exception";

export function isTransient(reply: Reply): boolean {
  // The block that a full disk sets is a 429 too, and it outlasts any retries.
  return reply.status >= 500 || (reply.status === 429 && !isBlock(reply));
}

/** The status and the error types. The prose is left out, since it repeats values, and not always in quotes. */
export function describeReply(reply: Reply): string {
  const types = causes(reply)
    .map(({ type }) => String(type))
    .filter((type) => /^[a-z_]{1,80}$/.test(type));
  return `${reply.status} ${types.join(", caused by ")}`.trim();
}

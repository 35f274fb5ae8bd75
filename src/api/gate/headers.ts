import { type ReplyHeaders, readHeader, readTime } from "../../net/headers.js";
import type { Quota } from "../source.js";

function count(headers: ReplyHeaders, name: string): number | undefined {
  const value = Number.parseInt(readHeader(headers, name) ?? "", 10);
  return Number.isNaN(value) ? undefined : value;
}

function allowanceReader(prefix: string): (headers: ReplyHeaders, now: number) => Quota | undefined {
  const [limitName, remainingName, resetName] = [`${prefix}-limit`, `${prefix}-remaining`, `${prefix}-reset`];
  return (headers, now) => {
    const remaining = count(headers, remainingName);
    const limit = count(headers, limitName);
    // A limit of -1 is a common way to say that there is none.
    if (remaining === undefined || (remaining < 0 && (limit ?? -1) < 0)) return undefined;
    return { limit, remaining: Math.max(0, remaining), resetAt: readTime(headers, resetName, now) };
  };
}

export const readRateLimit = allowanceReader("x-ratelimit");
export const readQuota = allowanceReader("x-quota");

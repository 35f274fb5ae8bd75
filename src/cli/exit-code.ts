import type { Outcome } from "../result.js";

export function exitCode({ status, reason = "" }: Outcome): number {
  if (status === "complete") return 0;
  if (status === "incomplete") return ["quota", "budget"].includes(reason) ? 69 : 75;
  return ["usage", "configuration", "credentials"].includes(reason) ? 2 : 1;
}

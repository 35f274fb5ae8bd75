import { UsageError } from "../errors.js";
import { readId } from "./ids/cell.js";

/** Throws unless every argument is an id. A wrong one is not echoed: it may be a secret that was pasted by mistake. */
export function eventIdArguments(args: string[]): string[] {
  const ids = args.map(readId);
  const wrong = ids.indexOf(undefined);
  if (wrong < 0) return ids.filter((id) => id !== undefined);
  const which = args.length > 1 ? `Id ${wrong + 1} of ${args.length}` : "The id";
  const hint = /^-$|\.[a-z]+$/i.test(args[wrong] ?? "")
    ? "A file of ids follows --file."
    : "See ids with: breachpipe events list";
  throw new UsageError(`${which} is not a GUID (8-4-4-4-12 hex digits), so nothing was sent. ${hint}`, "usage");
}

import { setMaxListeners } from "node:events";
import { BreachpipeError, StopError } from "./errors.js";

export const NEVER: AbortSignal = new AbortController().signal;
setMaxListeners(0, NEVER);

/** A controller that is also aborted by `parent`, until it is aborted itself. */
export function childOf(parent: AbortSignal = NEVER): AbortController {
  const child = new AbortController();
  setMaxListeners(0, child.signal);
  const follow = (): void => {
    const { reason } = parent;
    child.abort(
      reason instanceof BreachpipeError ? reason : new StopError("signal", "Stopped with work left. Run again."),
    );
  };
  if (parent.aborted) follow();
  parent.addEventListener("abort", follow);
  child.signal.addEventListener("abort", () => parent.removeEventListener("abort", follow));
  return child;
}

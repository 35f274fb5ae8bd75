import { UsageError } from "../errors.js";
import { backoffMs } from "../runtime.js";
import type { Connection } from "./connection.js";

/** Waits before the next attempt, or throws the failure when there is none left. */
export async function backOff(
  { retries, clock, random, log }: Connection,
  attempt: number,
  failure: Error,
  signal?: AbortSignal,
): Promise<void> {
  if (attempt >= retries) throw failure;
  log.debug({ attempt: attempt + 1, cause: failure.message }, "Retrying a request to a destination");
  await clock.sleep(backoffMs(attempt, random), signal);
}

/** One request to a server over HTTP. It may be repeated, so it must be safe to repeat. */
export interface Exchange<Reply, Header> {
  /** The Authorization header, from the credentials as last read. */
  authorization(): Header;
  /** Reads the credentials again. */
  reload(): void;
  /** Gives an error when there is no usable reply. Any but a UsageError is worth another attempt. */
  attempt(authorization: Header): Promise<Reply | Error>;
  isUnauthorized(reply: Reply): boolean;
  isTransient(reply: Reply): boolean;
  refusal(reply: Reply): Error;
}

/** Gives any reply but refused credentials or a transient failure. */
export async function sendWithRetries<Reply, Header>(
  connection: Connection,
  exchange: Exchange<Reply, Header>,
  signal?: AbortSignal,
): Promise<Reply> {
  for (let attempt = 0; ; attempt++) {
    const outcome = await authenticated(exchange);
    if (outcome instanceof UsageError) throw outcome;
    if (outcome instanceof Error) await backOff(connection, attempt, outcome, signal);
    else if (exchange.isTransient(outcome)) await backOff(connection, attempt, exchange.refusal(outcome), signal);
    else return outcome;
  }
}

/** A mounted secret can be rotated during a run, so a refusal gets one more attempt if it has changed. */
async function authenticated<Reply, Header>(exchange: Exchange<Reply, Header>): Promise<Reply | Error> {
  for (let renewed = false; ; renewed = true) {
    const header = exchange.authorization();
    const outcome = await exchange.attempt(header);
    if (outcome instanceof Error || !exchange.isUnauthorized(outcome)) return outcome;
    exchange.reload();
    // Another request may have been the one that reloaded it.
    if (renewed || exchange.authorization() === header) throw exchange.refusal(outcome);
  }
}

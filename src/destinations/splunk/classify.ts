import { type BreachpipeError, SinkError, UsageError } from "../../errors.js";
import { isRetryableStatus } from "../../net/retry.js";
import type { Reply } from "../remote.js";

type Verdict =
  | { kind: "accepted" }
  /** The events before `at` were indexed, that one is at fault, and the rest were not looked at. */
  | { kind: "rejected"; at: number; reason: string }
  /** Too large, or one event is at fault and the reply does not say which. */
  | { kind: "split" }
  | { kind: "fatal" };

export const INVALID_FORMAT = 6;
export const ACK_DISABLED = 14;

// The texts are ours: nothing in a reply is quoted.
const DATA_CODES = new Map<unknown, string>([
  [5, "no data"],
  [INVALID_FORMAT, "invalid data format, or an event that is too large"],
  [12, "the event field is missing"],
  [13, "the event field is blank"],
  [15, "an indexed field cannot be handled"],
]);

const TOKEN_CODES = new Map<unknown, string>([
  [1, "the token is disabled. Enable it in Splunk"],
  [2, "no token arrived. Check that no proxy removes the Authorization header"],
  [3, "the token is malformed. Set BREACHPIPE_SPLUNK_TOKEN to the token's value alone"],
  [4, "the token is unknown. Check BREACHPIPE_SPLUNK_TOKEN"],
]);

export const NO_ACK = "the token has indexer acknowledgement turned off. Turn it on, or leave out --splunk-ack";

const CONFIGURATION_CODES = new Map<unknown, string>([
  [7, "the token may not write to this index. Add it to the token's allowed indexes, or change ?index="],
  [10, "the token has indexer acknowledgement turned on. Pass --splunk-ack, or turn it off"],
  [11, "the channel is invalid. Check that a load balancer has sticky sessions and keeps X-Splunk-Request-Channel"],
  [ACK_DISABLED, NO_ACK],
  [16, "authorization in the query string is turned off. Check that no proxy moves the token there"],
]);

export const isTransient = ({ status }: Reply): boolean => isRetryableStatus(status);

export const concernsData = ({ status, body }: Reply): boolean => status === 400 && DATA_CODES.has(body.code);

export const concernsToken = ({ status, body }: Reply): boolean => status === 401 || TOKEN_CODES.has(body.code);

/** What the reply to a request of `count` events means for them. */
export function classifyReply(reply: Reply, count: number): Verdict {
  const { code, "invalid-event-number": at } = reply.body;
  // A collector near its capacity accepts with another code than 0. A login page has none.
  if (reply.status === 200 && typeof code === "number") return { kind: "accepted" };
  if (reply.status !== 413 && !concernsData(reply)) return { kind: "fatal" };
  const reason = reply.status === 413 ? "413, the event is too large" : `code ${code}, ${DATA_CODES.get(code)}`;
  if (count === 1) return { kind: "rejected", at: 0, reason };
  // Splunk Cloud blames an oversized body on its first event.
  if (reply.status === 413 || (code === INVALID_FORMAT && at === 0)) return { kind: "split" };
  const named = typeof at === "number" && Number.isInteger(at) && at >= 0 && at < count;
  return named ? { kind: "rejected", at, reason } : { kind: "split" };
}

/** The error for a reply that the caller has no use for. */
export function refusal(name: string, reply: Reply): BreachpipeError {
  const { code } = reply.body;
  const answer = `${name} answered ${reply.status}${typeof code === "number" ? ` with code ${code}` : ""}`;
  if (isTransient(reply)) return new SinkError(`${answer}. Check the collector's health and queues, and run again.`);
  if (concernsToken(reply) || reply.status === 403) {
    const advice = TOKEN_CODES.get(code) ?? "access is refused. Check BREACHPIPE_SPLUNK_TOKEN and any IP allow list";
    return new UsageError(`${answer}: ${advice}.`, "credentials");
  }
  if (CONFIGURATION_CODES.has(code)) return new UsageError(`${answer}: ${CONFIGURATION_CODES.get(code)}.`);
  if (reply.status === 407) return new UsageError(`${answer}: the proxy wants credentials. Check HTTP_PROXY.`);
  if (reply.status === 415 || code === INVALID_FORMAT) {
    return new UsageError(`${answer}: it cannot read the request. If a proxy spoils gzip, pass --compression none.`);
  }
  if (typeof code === "number") return new SinkError(`${answer}. Look for the cause in splunkd.log.`);
  return new UsageError(
    `${answer}, but not as an HTTP Event Collector does. Check the host and the port (8088, or 443 on Splunk Cloud).`,
  );
}

import { SinkError } from "../../errors.js";
import { isObject } from "../../json.js";
import { backoffMs } from "../../runtime.js";
import { refusal } from "./classify.js";
import type { Collector } from "./collector.js";

const MAX_WAIT_MS = 300_000;
const MAX_POLL_INTERVAL_MS = 5000;

/** An acknowledgement id, with the channel and cookies that lead to the indexer that gave it. */
export interface Receipt {
  ackId: number;
  headers: Record<string, string>;
}

async function isIndexed(collector: Collector, receipt: Receipt, signal: AbortSignal): Promise<boolean> {
  const reply = await collector.pollAck(receipt.ackId, receipt.headers, signal);
  if (reply.status !== 200 || !isObject(reply.body.acks)) throw refusal(collector.name, reply);
  return reply.body.acks[receipt.ackId] === true;
}

/** Splunk says `true` only once, so a receipt is never asked about after that. */
export async function awaitIndexing(collector: Collector, receipts: Receipt[], signal: AbortSignal): Promise<void> {
  const { clock, random } = collector.connection;
  const deadline = clock.now() + MAX_WAIT_MS;
  let polls = 0;
  for (const receipt of receipts) {
    while (!(await isIndexed(collector, receipt, signal))) {
      if (clock.now() >= deadline) {
        throw new SinkError(
          `${collector.name} did not acknowledge a batch within ${MAX_WAIT_MS / 60_000} minutes. Check the indexers, ` +
            "and that any load balancer has sticky sessions. The next run sends the batch again.",
        );
      }
      await clock.sleep(Math.min(MAX_POLL_INTERVAL_MS, backoffMs(polls++, random)), signal);
    }
  }
}

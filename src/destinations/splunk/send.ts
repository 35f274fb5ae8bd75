import { UsageError } from "../../errors.js";
import type { Rejection } from "../sink.js";
import type { Receipt } from "./ack.js";
import type { Channel } from "./channel.js";
import { classifyReply, NO_ACK, refusal } from "./classify.js";
import type { Collector } from "./collector.js";
import type { Envelope } from "./encode.js";

/** The requests of one batch, sent in order. It has a channel when acknowledgement is on. */
export class Delivery {
  readonly rejections: Rejection[] = [];
  readonly receipts: Receipt[] = [];
  private readonly collector: Collector;
  private readonly channel: Channel | undefined;

  constructor(collector: Collector, channel: Channel | undefined) {
    this.collector = collector;
    this.channel = channel;
  }

  async send(envelopes: Envelope[], signal: AbortSignal): Promise<void> {
    const { collector, channel } = this;
    for (let rest = envelopes; rest.length > 0; ) {
      const reply = await collector.postEvents(rest.map(({ line }) => line).join(""), channel?.headers() ?? {}, signal);
      channel?.keepCookies(reply.setCookie);
      const verdict = classifyReply(reply, rest.length);
      if (verdict.kind === "fatal") throw refusal(collector.name, reply);
      if (verdict.kind === "accepted") {
        if (!this.keepReceipt(reply.body.ackId)) throw new UsageError(`${collector.name} gave no ackId: ${NO_ACK}.`);
        return;
      }
      if (verdict.kind === "split") {
        const half = Math.ceil(rest.length / 2);
        await this.send(rest.slice(0, half), signal);
        rest = rest.slice(half);
        continue;
      }
      if (verdict.at > 0 && !this.keepReceipt(reply.body.ackId)) {
        const fields = { sink: collector.name, events: verdict.at };
        collector.connection.log.warn(fields, "Splunk took part of a request and gave no ackId to confirm it by");
      }
      const [refused, ...following] = rest.slice(verdict.at);
      if (refused) this.rejections.push({ index: refused.index, reason: verdict.reason });
      rest = following;
    }
  }

  /** False when an id was due and there is none. */
  private keepReceipt(ackId: unknown): boolean {
    if (!this.channel) return true;
    if (typeof ackId !== "number") return false;
    this.receipts.push({ ackId, headers: this.channel.headers() });
    return true;
  }
}

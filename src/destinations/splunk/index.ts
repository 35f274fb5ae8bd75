import type { Connection } from "../connection.js";
import type { SplunkLocation } from "../location.js";
import type { Sink } from "../sink.js";
import { awaitIndexing } from "./ack.js";
import { Channel } from "./channel.js";
import { ACK_DISABLED, classifyReply, concernsData, INVALID_FORMAT, refusal } from "./classify.js";
import { Collector } from "./collector.js";
import { encodeRequests, probeBody } from "./encode.js";
import { Delivery } from "./send.js";

/** Events for Splunk's HTTP Event Collector, at least once. */
export function openSplunkSink(location: SplunkLocation, connection: Connection): Sink {
  const collector = new Collector(location, connection);
  // A channel serves one batch at a time, or batches would race for its first cookie.
  const idle: Channel[] = [];
  const takeChannel = (): Channel | undefined => (connection.splunkAck ? (idle.pop() ?? new Channel()) : undefined);

  return {
    name: location.name,
    close: () => collector.close(),

    async check(signal) {
      const channel = takeChannel();
      const reply = await collector.postEvents(probeBody(location.index), channel?.headers() ?? {}, signal);
      // The complaint about the missing event shows that the token and the channel passed, and that gzip was read.
      const passed = concernsData(reply) && reply.body.code !== INVALID_FORMAT;
      if (!passed && classifyReply(reply, 1).kind !== "accepted") throw refusal(location.name, reply);
      if (!channel) return;
      channel.keepCookies(reply.setCookie);
      const poll = await collector.pollAck(0, channel.headers(), signal);
      // Any other complaint may only mean that the channel has carried no event yet.
      if (poll.body.code === ACK_DISABLED) throw refusal(location.name, poll);
      idle.push(channel);
    },

    async write({ entries }, signal) {
      const channel = takeChannel();
      const delivery = new Delivery(collector, channel);
      for (const envelopes of encodeRequests(entries, location.index)) await delivery.send(envelopes, signal);
      await awaitIndexing(collector, delivery.receipts, signal);
      if (channel) idle.push(channel);
      return delivery.rejections;
    },
  };
}

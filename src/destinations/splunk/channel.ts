import { randomUUID } from "node:crypto";

/** Acknowledgement ids count per channel and per indexer, so a channel must stay with its load balancer's cookies. */
export class Channel {
  private readonly id = randomUUID();
  private readonly cookies = new Map<string, string>();

  headers(): Record<string, string> {
    const cookie = [...this.cookies.values()].join("; ");
    return { "x-splunk-request-channel": this.id, ...(cookie && { cookie }) };
  }

  keepCookies(setCookie: string | string[] = []): void {
    for (const header of [setCookie].flat()) {
      const [, pair, name] = /^\s*(([^=;]+)=[^;]*)/.exec(header) ?? [];
      if (pair && name) this.cookies.set(name, pair);
    }
  }
}

import { addAbortListener } from "node:events";
import {
  BaseConnection,
  Client,
  type ClientOptions,
  type ConnectionRequestOptions,
  type ConnectionRequestParams,
  Transport,
} from "@elastic/elasticsearch";
import type { Dispatcher } from "undici";
import type { ElasticLocation } from "../location.js";

/** The client refuses OpenSearch for its missing product header, and OpenSearch refuses the client's media types. */
class PlainTransport extends Transport {
  constructor(options: ConstructorParameters<typeof Transport>[0]) {
    super({ ...options, productCheck: undefined, vendoredHeaders: undefined });
  }
}

/** The client's own connections drop an error's code, and know neither our proxy rules nor our trusted roots. */
function connectionThrough(dispatcher: Dispatcher): ClientOptions["Connection"] {
  return class extends BaseConnection {
    // The overload for streamed replies, which we never ask for, leaves no other type that fits.
    override request(params: ConnectionRequestParams, { signal }: ConnectionRequestOptions): Promise<never> {
      return new Promise((resolve, reject) => {
        // undici notices an abort only once it has connected.
        const listener = signal && addAbortListener(signal, () => reject(new Error("aborted")));
        this.exchange(params, signal)
          .then((reply) => resolve(reply as never), reject)
          .finally(() => listener?.[Symbol.dispose]());
      });
    }

    private async exchange(params: ConnectionRequestParams, signal: AbortSignal | undefined): Promise<object> {
      const { origin, pathname } = this.url;
      const path = pathname.replace(/\/$/, "") + params.path + (params.querystring ? `?${params.querystring}` : "");
      const { method, headers, body } = params;
      const reply = await dispatcher.request({ origin, path, method, headers, body, signal });
      return { statusCode: reply.statusCode, headers: reply.headers, body: Buffer.from(await reply.body.bytes()) };
    }

    override async close(): Promise<void> {}
  };
}

export function createClient(location: ElasticLocation, dispatcher: Dispatcher): Client {
  return new Client({
    node: location.url,
    Connection: connectionThrough(dispatcher),
    Transport: location.kind === "opensearch" ? PlainTransport : Transport,
    compression: true,
    // Its retries would sleep on the real clock.
    maxRetries: 0,
  });
}

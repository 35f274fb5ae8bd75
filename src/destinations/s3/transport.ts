import { setMaxListeners } from "node:events";
import http from "node:http";
import https from "node:https";
import { Readable } from "node:stream";
import { createAgent } from "../../net/agent.js";
import { bareHost } from "../../net/proxy.js";
import type { Connection } from "../connection.js";
import { MAX_OBJECT_BYTES } from "../encoding.js";

/** A signed request, as the SDK hands it over. */
interface Request {
  method: string;
  protocol: string;
  hostname: string;
  port?: number;
  path: string;
  query?: Record<string, string | string[] | null>;
  headers: Record<string, string>;
  body?: string | Uint8Array;
}

interface Reply {
  statusCode: number;
  headers: http.IncomingHttpHeaders;
  body: Readable;
}

export class ReplyTooLargeError extends Error {}

/** RFC 3986, which the signature uses. */
function escapeUri(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`);
}

function pathOf({ path, query = {} }: Request): string {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().map((value) => `${escapeUri(name)}=${escapeUri(value ?? "")}`),
  );
  return pairs.length > 0 ? `${path}?${pairs.join("&")}` : path;
}

async function readReply(incoming: http.IncomingMessage): Promise<Reply> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of incoming as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_OBJECT_BYTES) throw new ReplyTooLargeError();
    chunks.push(chunk);
  }
  const body = Readable.from(chunks, { objectMode: false });
  return { statusCode: incoming.statusCode ?? 0, headers: incoming.headers, body };
}

/**
 * Carries the SDK's requests. Its own handler has one agent for all hosts, though NO_PROXY may tell S3 from STS, and
 * leaves a reply's body outside both its timeout and its retries.
 */
export class Transport {
  readonly #connection: Connection;
  readonly #agents = new Map<string, http.Agent>();
  #closed = false;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  async handle(request: Request, { abortSignal }: { abortSignal?: unknown } = {}): Promise<{ response: Reply }> {
    if (this.#closed) throw new Error("The connection to S3 is closed");
    const signal = abortSignal instanceof AbortSignal ? abortSignal : undefined;
    signal?.throwIfAborted();
    // Every request in flight listens to the run's one signal.
    if (signal) setMaxListeners(0, signal);
    const { method, protocol, hostname, port, headers } = request;
    const agent = this.#agentFor(`${protocol}//${hostname}${port ? `:${port}` : ""}`);
    const options = { method, host: bareHost(hostname), port, path: pathOf(request), headers, agent };
    const outgoing = (protocol === "https:" ? https : http).request({ ...options, signal });

    let timer: NodeJS.Timeout | undefined;
    const reply = new Promise<Reply>((resolve, reject) => {
      timer = setTimeout(() => {
        reject(Object.assign(new Error("The request timed out"), { name: "TimeoutError", code: "ETIMEDOUT" }));
        outgoing.destroy();
      }, this.#connection.requestTimeoutMs);
      outgoing.on("error", reject).on("response", (incoming) => {
        // MinIO resets the connection after a 412, which would cost the next request a retry.
        if (incoming.statusCode === 412) outgoing.shouldKeepAlive = false;
        readReply(incoming).then(resolve, reject);
      });
      outgoing.end(request.body);
    });
    return { response: await reply.finally(() => clearTimeout(timer)) };
  }

  destroy(): void {
    this.#closed = true;
    for (const agent of this.#agents.values()) agent.destroy();
  }

  #agentFor(origin: string): http.Agent {
    const agent = this.#agents.get(origin) ?? createAgent(this.#connection.network, origin);
    this.#agents.set(origin, agent);
    return agent;
  }
}

import { once } from "node:events";
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { createServer } from "node:https";
import type { AddressInfo, Socket } from "node:net";
import { text } from "node:stream/consumers";
import { generate } from "selfsigned";
import { DAY_MS } from "../../time.js";

export type RequestKind = "projects" | "events" | "detail" | "resolve" | "admin" | "other";

export interface SandboxRequest {
  kind: RequestKind;
  method: string;
  /** As sent, without the query. */
  path: string;
  query: Record<string, string>;
  headers: IncomingHttpHeaders;
  body: string;
  /** The id in the path, in lower case: a project's for "events", an event's for "detail" and "resolve". */
  id?: string;
}

export type Headers = Record<string, string>;

export interface Reply {
  status: number;
  headers?: Headers;
  /** A string or a Buffer is sent as it is, and anything else as JSON. Default for an error: a problem document. */
  body?: unknown;
}

/** Cut the connection; never answer; do the work and send half of the JSON; or do the work and cut the connection. */
export type Fault = "reset" | "hang" | "truncate" | "lose-reply";

export interface Answer {
  reply?: Reply;
  fault?: Fault;
}

export const ok = (body: unknown): Reply => ({ status: 200, body });

/** Thrown to answer with an error, in whichever form the operation has. */
export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, detail: string) {
    super(detail);
    this.status = status;
  }
}

const ROUTES: [RequestKind, RegExp][] = [
  ["detail", /^GET \/v3\/events\/[^/]+\/([^/]+)$/],
  ["events", /^GET \/v3\/projects\/([^/]+)\/events$/],
  ["projects", /^GET \/v3\/projects$/],
  ["resolve", /^PATCH \/v3\/events\/([^/]+)\/is_resolved$/],
  ["admin", /^\w+ \/v3\/data\//],
];

function readRequest({ method = "GET", url: target = "/", headers }: IncomingMessage, body: string): SandboxRequest {
  const mark = target.indexOf("?");
  const path = mark < 0 ? target : target.slice(0, mark);
  const query = mark < 0 ? {} : Object.fromEntries(new URLSearchParams(target.slice(mark)));
  const line = `${method} ${path}`;
  for (const [kind, pattern] of ROUTES) {
    const match = pattern.exec(line);
    if (match) return { kind, method, path, query, headers, body, id: match[1]?.toLowerCase() };
  }
  return { kind: "other", method, path, query, headers, body };
}

const HOST = "127.0.0.1";

export interface Server {
  url: string;
  ca: string;
  /** Rejects with the first error that answering a request threw, such as a hook's failed assertion. */
  close(): Promise<void>;
}

function makeCertificate(): ReturnType<typeof generate> {
  // Two trusted roots with one name would hide each other.
  return generate([{ name: "commonName", value: `breachpipe sandbox ${crypto.randomUUID()}` }], {
    keyType: "ec",
    algorithm: "sha256",
    notBeforeDate: new Date(Date.now() - DAY_MS),
    notAfterDate: new Date(Date.now() + 365 * DAY_MS),
    extensions: [
      { name: "basicConstraints", cA: false },
      { name: "extKeyUsage", serverAuth: true },
      {
        name: "subjectAltName",
        altNames: [
          { type: 7, ip: HOST },
          { type: 2, value: "localhost" },
        ],
      },
    ],
  });
}

function send(response: ServerResponse, { reply, fault }: Answer): void {
  if (fault === "hang") return;
  if (!reply || fault === "lose-reply") {
    response.destroy();
    return;
  }
  const { status, headers, body = "" } = reply;
  const whole = typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body);
  const sent = fault === "truncate" ? whole.slice(0, whole.length >> 1) : whole;
  response.writeHead(status, {
    "content-type": "application/json",
    "content-length": Buffer.byteLength(sent),
    ...headers,
  });
  response.end(sent);
}

/** Serves over HTTPS on loopback, under a certificate that is its own root. */
export async function serve(port: number, handle: (request: SandboxRequest) => Promise<Answer>): Promise<Server> {
  const { cert, private: key } = await makeCertificate();
  let failure: unknown;

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = request.method === "GET" ? "" : await text(request).catch(() => undefined);
    if (body === undefined) return;
    try {
      send(response, await handle(readRequest(request, body)));
    } catch (error) {
      failure ??= error;
      response.destroy();
    }
  }

  const server = createServer({ cert, key, keepAliveTimeout: 60_000 }, answer);
  // closeAllConnections() misses those that are still in their handshake.
  const sockets = new Set<Socket>();
  server.on("connection", (socket: Socket) => {
    sockets.add(socket.once("close", () => sockets.delete(socket)));
  });
  await once(server.listen(port, HOST), "listening");

  return {
    url: `https://${HOST}:${(server.address() as AddressInfo).port}`,
    ca: cert,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      for (const socket of sockets) socket.destroy();
      await closed;
      if (failure) throw failure;
    },
  };
}

import { once } from "node:events";
import { writeFileSync } from "node:fs";
import http from "node:http";
import { join } from "node:path";
import { HttpResponse, http as on } from "msw";
import { describe, expect, it, onTestFinished } from "vitest";
import { fixedSecret } from "../../../src/config/secret.js";
import { connectionFrom } from "../../../src/destinations/connection.js";
import { parseLocation, routeLocation } from "../../../src/destinations/location.js";
import { openSink, openStore } from "../../../src/destinations/open.js";
import { systemRuntime } from "../../../src/runtime.js";
import { tempFolder } from "../../support/cli.js";
import { signal, testConnection } from "../../support/contracts/fixtures.js";
import { serveScripted } from "../../support/scripted.js";
import { useEndpoint } from "../../support/servers/s3-faults.js";
import { issue } from "../net/certificates.js";

const splunkToken = fixedSecret("token");
const SINKS = {
  s3: () => "s3://logs/{project}",
  opensearch: (url) => `opensearch+${url}/findings-{project}`,
  splunk: (url) => `splunk+${url}?index={project}`,
};

async function serve(listener) {
  const server = http.createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

async function open(text, connection, route = "one", opener = openSink) {
  const opened = await opener(routeLocation(parseLocation(text), route), connection);
  onTestFinished(() => opened.close());
  return opened;
}

describe.each(Object.entries(SINKS))("%s on the shared HTTP client", (kind, locationAt) => {
  it("is cut off by the timeout when a 200 trickles, as a sink and as a state", async () => {
    const { url } = await serve((_, response) => {
      const drip = setInterval(() => response.write(" "), 10);
      response.writeHead(200).on("close", () => clearInterval(drip));
    });
    useEndpoint(url);
    const connection = testConnection({ splunkToken, retries: 0, requestTimeoutMs: 200 });
    await expect((await open(locationAt(url), connection)).check(signal)).rejects.toThrow(/timed out/);
    if (kind === "splunk") return;
    await expect((await open(locationAt(url), connection, "one", openStore)).get("a")).rejects.toThrow(/timed out/);
  });

  it("retries a 408, and waits as long as a 429 or a 503 asks", async () => {
    const replies = [[408], [429, { "retry-after": "12" }], [503, { "retry-after": "7" }], [401]];
    const { url } = await serve((_, response) => response.writeHead(...replies.shift()).end());
    useEndpoint(url);
    const sleeps = [];
    const clock = { now: () => 0, sleep: async (ms) => void sleeps.push(ms) };
    const sink = await open(locationAt(url), testConnection({ splunkToken, clock, random: () => 0.5 }));
    await expect(sink.check(signal)).rejects.toMatchObject({ reason: "credentials" });
    expect(sleeps).toEqual([187.5, 12_000, 7000]);
  });

  it("serves 150 routed sinks at once over 64 connections", async () => {
    // Nothing is answered until all connections are in use.
    const held = [];
    const { server, url } = await serve((_, response) => {
      if (held.push(response) >= 64) for (const each of held) if (!each.headersSent) each.writeHead(401).end();
    });
    server.keepAliveTimeout = 60_000;
    let connections = 0;
    server.on("connection", () => connections++);
    useEndpoint(url);
    const connection = testConnection({ splunkToken });
    const sinks = await Promise.all(Array.from({ length: 150 }, (_, n) => open(locationAt(url), connection, `r${n}`)));
    await Promise.allSettled(sinks.map((sink) => sink.check(signal)));
    expect([held.length, connections]).toEqual([150, 64]);
  });

  it("names the options for a client certificate, which work", async () => {
    const authority = await issue("Authority", { authority: true });
    const [own, client] = await Promise.all(
      ["server", "feed"].map((cn) => issue(cn, { issuer: authority, loopback: true })),
    );
    const tls = { ...own, ca: authority.cert, requestCert: true };
    const server = await serveScripted([on.all("*", () => new HttpResponse(null, { status: 401 }))], { tls });
    onTestFinished(() => server.close());
    useEndpoint(server.url);
    const files = { caFile: authority.cert, clientCertFile: client.cert, clientKeyFile: client.key };
    const folder = tempFolder();
    for (const [name, pem] of Object.entries(files)) writeFileSync(join(folder, name), pem);
    async function check(...options) {
      const paths = Object.fromEntries(options.map((name) => [name, join(folder, name)]));
      const settings = { retries: 0, requestTimeout: 30_000, ...paths };
      const connection = connectionFrom(settings, { BREACHPIPE_SPLUNK_TOKEN: "token" }, systemRuntime);
      return (await open(locationAt(server.url), connection)).check(signal);
    }
    await expect(check("caFile")).rejects.toThrow(/--client-cert-file and --client-key-file/);
    expect(server.requests).toEqual([]);
    await expect(check(...Object.keys(files))).rejects.toThrow(/401/);
  });
});

it.each(["splunk+URL?index=main&", "opensearch+URL/findings?"])("%s takes a certificate by its name", async (form) => {
  const authority = await issue("SplunkCommonCA", { authority: true });
  const tls = await issue("SplunkServerDefaultCert", { issuer: authority });
  const server = await serveScripted([on.all("*", () => new HttpResponse(null, { status: 401 }))], { tls });
  onTestFinished(() => server.close());
  const connection = testConnection({ splunkToken, network: { extraCa: authority.cert } });
  const check = async (query) => (await open(form.replace("URL", server.url) + query, connection)).check(signal);
  await expect(check("")).rejects.toThrow("?server-name=SplunkServerDefaultCert");
  await expect(check("server-name=other")).rejects.toThrow(/for another host/);
  expect(server.requests).toEqual([]);
  await expect(check("server-name=SplunkServerDefaultCert")).rejects.toThrow(/401/);
});

describe("a role from AWS STS", () => {
  const refusal = (code) =>
    `<ErrorResponse><Error><Code>${code}</Code><Message>MARKER</Message></Error></ErrorResponse>`;

  it.each([
    [403, "AccessDenied", "credentials", /STS refused the role.*trust policy/, 1],
    [400, "InvalidIdentityToken", "credentials", /STS refused the role.*token/, 1],
    [503, "ServiceUnavailable", "sink", /STS is down or busy/, 2],
  ])("names the cause of %i %s", async (status, code, reason, message, attempts) => {
    const methods = [];
    const { url } = await serve(({ method }, response) => {
      methods.push(method);
      response.writeHead(status).end(refusal(code));
    });
    const file = join(tempFolder(), "token");
    writeFileSync(file, "web-identity");
    useEndpoint(url, {
      AWS_ENDPOINT_URL: url,
      AWS_ACCESS_KEY_ID: undefined,
      AWS_SECRET_ACCESS_KEY: undefined,
      AWS_ROLE_ARN: "arn:aws:iam::111122223333:role/feed",
      AWS_WEB_IDENTITY_TOKEN_FILE: file,
    });
    for (const text of [SINKS.s3(), `${SINKS.opensearch(url)}?aws-region=eu-west-1`]) {
      const sink = await open(text, testConnection({ retries: 1 }));
      const error = await sink.check(signal).catch((thrown) => thrown);
      expect(error).toMatchObject({ reason, message: expect.stringMatching(message) });
      expect(error.message).not.toMatch(/MARKER|ListBucket/);
      expect(methods.splice(0)).toEqual(Array(attempts).fill("POST"));
    }
  });
});

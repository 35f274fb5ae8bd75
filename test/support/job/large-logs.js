// Plain JavaScript, because the benchmarks import it too.
import { readFileSync } from "node:fs";

const dockerfile = readFileSync(new URL("../../../Dockerfile", import.meta.url), "utf8");

/** What the image gives to node: in NODE_OPTIONS, and on its command line. */
export const IMAGE_NODE_OPTIONS = /^ENV NODE_OPTIONS="(.*)"$/m.exec(dockerfile)[1];
export const IMAGE_NODE_FLAGS = JSON.parse(/^ENTRYPOINT (.*)$/m.exec(dockerfile)[1]).slice(1, -1);

const COOKIES_PER_MB = 10_000;

/**
 * Adds `count` stealer logs of about `megabytes` each, dealt to the sandbox's projects, and takes its hook to serve them.
 * They share one list of cookies, so that the sandbox holds it only once.
 */
export function addLargeLogs(sandbox, { count, megabytes }) {
  const cookies = Array.from({ length: megabytes * COOKIES_PER_MB }, (_, n) => ({
    name: `c${n.toString(36).padStart(4, "0")}`,
    value: (n * 2_654_435_761).toString(16).padStart(14, "0"),
    expires_on: "2031-01-01T00:00:00Z",
    expired_for: null,
  }));
  const site = { domain: "sso.example", expired_cookies_count: 0, valid_cookies_count: cookies.length, cookies };
  const ending = Buffer.from(`,"corporate_domain_cookies":${JSON.stringify([site])}}`);
  const summaries = Array.from({ length: count }, (_, n) =>
    sandbox.addEvent({
      type: "MALWARE_INFECTION",
      project: sandbox.projects[n % sandbox.projects.length].id,
      date: Date.now() - (n + 1) * 60_000,
    }),
  );
  sandbox.beforeRequest(({ kind, id }) => {
    if (kind !== "detail" || !summaries.some((summary) => summary.id === id)) return undefined;
    const beginning = JSON.stringify({ ...sandbox.detail(id), corporate_domain_cookies: undefined }).slice(0, -1);
    return { status: 200, body: Buffer.concat([Buffer.from(beginning), ending]) };
  });
  return summaries;
}

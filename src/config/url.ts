import { UsageError } from "../errors.js";

/** The parser's own error would hold the URL, password included. */
const tryUrl = (text: string, base?: string): URL | undefined =>
  URL.canParse(text, base) ? new URL(text, base) : undefined;

export function credentialsInUrl(variables: string): UsageError {
  return new UsageError(`A URL must not hold credentials. Take them out, and set ${variables}.`);
}

/**
 * Parses an http or https URL without credentials, whose query holds only the `settings` named, once each. Errors never
 * quote it. `variables` says where credentials belong.
 */
export function parseUrl(text: string, variables: string, settings: string[] = []): URL {
  // A password may hold a slash or a hash, which would move the @ into the path or the fragment.
  if (text.includes("@")) throw credentialsInUrl(variables);
  if (!/^https?:/i.test(text)) throw new UsageError("Give a URL that starts with http:// or https://.");
  const url = /^https?:\/\/[^/\s]\S*$/i.test(text) && tryUrl(text);
  if (!url) throw new UsageError("It is not a valid URL. Check the scheme, the host and the port.");
  const given = [...url.searchParams.keys()];
  if (url.hash || given.some((name, index) => !settings.includes(name) || given.indexOf(name) < index)) {
    const allowed =
      settings.length > 0 ? `, but for one each of ${settings.map((name) => `${name}=`).join(" and ")}` : "";
    throw new UsageError(`Remove what follows the ? or # in the URL${allowed}. Credentials belong in ${variables}.`);
  }
  return url;
}

/** A setting in a URL's query, if it is there. `form` says in words what the pattern allows. */
export function readSetting(url: URL, name: string, pattern: RegExp, form: string): string | undefined {
  const value = url.searchParams.get(name) ?? undefined;
  if (value === undefined || pattern.test(value)) return value;
  throw new UsageError(`Give one ?${name}=, ${form}.`);
}

/** The name that a server's certificate must bear, in place of the host. */
export function readServerName(url: URL): string | undefined {
  return readSetting(url, "server-name", /^[\w.-]{1,253}$/, "with a name that the server's certificate bears");
}

/** An address that paths are added to, without a trailing slash. */
export function parseBaseUrl(text: string, variables: string): string {
  const { origin, pathname } = parseUrl(text, variables);
  return origin + pathname.replace(/\/+$/, "");
}

/** The service's address. */
export function parseServiceUrl(text: string, variables: string): string {
  if (/^https:/i.test(text) || text.includes("@")) return parseBaseUrl(text, variables);
  throw new UsageError("Give a URL that starts with https://. Credentials are never sent without TLS.");
}

/** A Pushgateway's address, without `/metrics`. */
export function parsePushgatewayUrl(text: string): string {
  const url = parseBaseUrl(text, "BREACHPIPE_PUSHGATEWAY_USER and BREACHPIPE_PUSHGATEWAY_PASSWORD");
  if (/[^/]\/metrics\/job/.test(url)) {
    throw new UsageError("Leave out /metrics/job and what follows. To name this feed, pass --metrics-feed.");
  }
  return url.replace(/(?<!\/)\/metrics$/, "");
}

export interface Service {
  origin: string;
  /** The path that operations lie under, without a trailing slash. */
  root: string;
}

/** The service's address, with `root` after it once. */
export function parseService(text: string, variables: string, root: "/v3" | "/v3/data"): Service {
  const { origin, pathname } = new URL(parseServiceUrl(text, variables));
  return { origin, root: pathname.replace(/(\/v3(\/data)?)?\/?$/, "") + root };
}

/** A link in a reply, resolved against the reply's own URL. Undefined if our credentials must not follow it. */
export function sameOriginLink(link: unknown, page: URL): URL | undefined {
  const url = typeof link === "string" ? tryUrl(link, page.href) : undefined;
  return url?.protocol === "https:" && url.origin === page.origin && !url.username && !url.password ? url : undefined;
}

/** A proxy's address, which alone may hold credentials. Without a scheme it is http, as in curl. */
export function parseProxyUrl(text: string, variable: string): string {
  const url = text.includes("://") ? text : `http://${text}`;
  try {
    const { username, password } = new URL(url);
    decodeURIComponent(`${username}:${password}`);
    if (/^https?:\/\/[^/?#]+\/?$/i.test(url)) return url;
  } catch {
    // The parser's error holds the URL, password included.
  }
  throw new UsageError(
    `${variable} is not an HTTP proxy's URL. Write http://host:port, and percent-encode any password.`,
  );
}

/** The URL is sent as it was typed, so the forms that only a lenient parser repairs are refused too. */
export function checkWebhookUrl(url: string): string {
  if (/^https:\/\/[^/?#@]+([/?#]|$)/i.test(url) && !/[\s\p{C}\\]/u.test(url) && tryUrl(url)) return url;
  throw new UsageError(
    "The webhook must be an HTTPS URL without spaces or credentials. Those belong in BREACHPIPE_WEBHOOK_USER and BREACHPIPE_WEBHOOK_PASSWORD.",
    "usage",
  );
}

/** Whether two texts spell one valid URL. */
export const isSameUrl = (one: string, other: string): boolean =>
  tryUrl(one) !== undefined && tryUrl(one)?.href === tryUrl(other)?.href;

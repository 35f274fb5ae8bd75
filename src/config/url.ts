import { UsageError } from "../errors.js";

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
  if (!/^https?:\/\/[^/\s]\S*$/i.test(text) || !URL.canParse(text)) {
    throw new UsageError("It is not a valid URL. Check the scheme, the host and the port.");
  }
  const url = new URL(text);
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

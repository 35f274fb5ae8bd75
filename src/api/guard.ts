import { parseServiceUrl } from "../config/url.js";
import { ApiError } from "../errors.js";
import { isGuid } from "../findings/summary.js";

export interface Service {
  origin: string;
  /** The path that operations lie under, without a trailing slash. */
  root: string;
}

/** Checks a configured URL, and puts `root` after it once. `variables` says where credentials belong. */
export function parseService(text: string, variables: string, root: "/v3" | "/v3/data"): Service {
  const { origin, pathname } = new URL(parseServiceUrl(text, variables));
  return { origin, root: pathname.replace(/(\/v3(\/data)?)?\/?$/, "") + root };
}

export function checkGuid(id: string, kind: "project" | "event"): string {
  if (isGuid(id)) return id.toLowerCase();
  throw new ApiError(`The ${kind} id is not a GUID (8-4-4-4-12 hex digits), so no request was sent.`);
}

/** Resolves a page's `next` against the page's own URL. Undefined on the last page. */
export function checkLink(next: unknown, page: URL): URL | undefined {
  if (next === undefined || next === null || (typeof next === "string" && next.trim() === "")) return undefined;
  const url = typeof next === "string" && URL.canParse(next, page.href) ? new URL(next, page) : undefined;
  if (url?.protocol === "https:" && url.origin === page.origin && !url.username && !url.password) return url;
  throw new ApiError(
    `The API gave a link to the next page that is not a plain URL on ${page.origin}, so it was not followed. Check that --base-url is the service's own address.`,
  );
}

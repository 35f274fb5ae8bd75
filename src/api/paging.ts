import { type Service, sameOriginLink } from "../config/url.js";
import { ApiError } from "../errors.js";
import { isObject, type JsonObject } from "../json.js";
import type { Page } from "./source.js";

/** Pages in a row that are empty, or the same as the one before. */
export const MAX_IDLE_PAGES = 50;

export interface Listing {
  service: Service;
  /** Under the service's root. */
  path: string;
  filters: Record<string, string>;
  pageSize: number;
  offset?: number;
  sizes: PageSize;
  /** Follows "Could not" in a message. */
  action: string;
  get(path: string): Promise<JsonObject>;
}

interface Position {
  url: URL;
  /** Unknown when the service pages in another way. */
  offset?: number;
  /** The row that ended the page before, and should start this one. */
  anchor?: string;
}

function rowKey(row: unknown): string {
  return isObject(row) && typeof row.id === "string" ? row.id.toLowerCase() : JSON.stringify(row);
}

/** Where a page's `next` leads. Undefined on the last page. */
function nextLink(next: unknown, page: URL): URL | undefined {
  if (next === undefined || next === null || (typeof next === "string" && next.trim() === "")) return undefined;
  const url = sameOriginLink(next, page);
  if (url) return url;
  throw new ApiError(
    `The API gave a link to the next page that is not a plain URL on ${page.origin}, so it was not followed. Check that --base-url is the service's own address.`,
  );
}

/** Notices a listing that goes nowhere. It finds a circle by saving the link of pages 1, 2, 4, 8... (Brent's method). */
class LoopGuard {
  #pages = 0;
  #saved = "";
  #content = "";
  #idle = 0;

  /** What is wrong, if anything. */
  check(current: URL, next: URL, keys: string[]): string | undefined {
    const content = keys.join();
    this.#idle = content === "" || content === this.#content ? this.#idle + 1 : 0;
    this.#content = content || this.#content;
    if (this.#idle >= MAX_IDLE_PAGES) return `${MAX_IDLE_PAGES} pages in a row brought nothing new`;
    if (Number.isInteger(Math.log2(++this.#pages))) this.#saved = current.href;
    return next.href === current.href || next.href === this.#saved ? "its pages link in a circle" : undefined;
  }
}

/** Where to go from `current`, which held `keys` and gave `link`. */
function advance(listing: Listing, size: number, current: Position, keys: string[], link: URL): Position {
  // Links may be relative to the API's root, or lack the prefix of a gateway.
  if (link.pathname.toLowerCase().replace(/\/$/, "").endsWith(listing.path)) {
    link.pathname = listing.service.root + listing.path;
  }
  const query = link.searchParams;
  for (const [name, value] of Object.entries(listing.filters)) query.set(name, value);
  if (!/^\d{1,15}$/.test(query.get("offset") ?? "")) return { url: link };
  if (!query.has("limit")) query.set("limit", String(size));
  const linked = Number(query.get("offset"));
  if (keys.length === 0) {
    return { url: link, offset: linked, anchor: linked === current.offset ? current.anchor : undefined };
  }
  // A service that caps the page may still step by the limit that was asked for.
  const end = current.offset === undefined ? linked : current.offset + keys.length;
  const overlap = keys.length > 1 && linked >= end && end > 0;
  const offset = overlap ? end - 1 : Math.min(linked, end);
  query.set("offset", String(offset));
  return { url: link, offset, anchor: overlap ? keys.at(-1) : undefined };
}

/** Follows `next`, starting each page one row early where it can, to see whether rows have moved. */
export async function* pages(listing: Listing): AsyncGenerator<Page> {
  const { service, path, filters, offset = 0 } = listing;
  const failure = (why: string) =>
    new ApiError(`Could not ${listing.action}: ${why}. Run again; if it goes on, check --base-url or ask the vendor.`);
  const get = (url: URL) => listing.get(url.pathname + url.search);
  const first = await listing.sizes.fetch(listing.pageSize, async (size) => {
    const url = new URL(service.origin + service.root + path);
    url.search = new URLSearchParams({ ...filters, limit: String(size), offset: String(offset) }).toString();
    return { size, url, body: await get(url) };
  });
  const guard = new LoopGuard();
  let position: Position = { url: first.url, offset };
  for (let body = first.body; ; body = await get(position.url)) {
    const { items } = body;
    if (!Array.isArray(items)) throw failure("the API's reply has no list of items");
    const keys = items.map(rowKey);
    const link = nextLink(body.next, position.url);
    const next: Position | undefined = link && advance(listing, first.size, position, keys, link);
    const loop = next && guard.check(position.url, next.url, keys);
    if (loop) throw failure(loop);
    const { anchor } = position;
    const met = anchor !== undefined && keys[0] === anchor;
    const stillToCome = keys.length === 0 && next?.anchor === anchor;
    const joined = anchor === undefined || met || stillToCome;
    yield { rows: met ? items.slice(1) : items, more: next !== undefined, joined };
    if (!next) return;
    position = next;
  }
}

const LIKELY_MAXIMUMS = [1000, 500, 200, 100, 50, 25, 10, 5, 2, 1];

/** Finds, once, a `limit` that the service does not refuse with 400. */
export class PageSize {
  #accepted = 0;
  #maximum = Infinity;
  #search: Promise<unknown> | undefined;

  /** Fetches a first page with the wanted size, or with the largest that works. */
  async fetch<T>(wanted: number, get: (size: number) => Promise<T>): Promise<T> {
    for (;;) {
      const size = Math.min(wanted, this.#maximum);
      try {
        return await this.#try(size, get);
      } catch (error) {
        if (!this.#mayBeTooLarge(size, error)) throw error;
        // Listings that start together share one search.
        while (this.#search) await this.#search;
        if (size > this.#maximum) continue;
        const search = this.#stepDown(size, error, get);
        const done = (): void => {
          this.#search = undefined;
        };
        this.#search = search.then(done, done);
        return await search;
      }
    }
  }

  async #try<T>(size: number, get: (size: number) => Promise<T>): Promise<T> {
    const page = await get(size);
    this.#accepted = Math.max(this.#accepted, size);
    return page;
  }

  #mayBeTooLarge(size: number, error: unknown): boolean {
    return error instanceof ApiError && error.status === 400 && size > this.#accepted;
  }

  async #stepDown<T>(refused: number, refusal: unknown, get: (size: number) => Promise<T>): Promise<T> {
    for (const likely of LIKELY_MAXIMUMS.filter((size) => size < refused)) {
      const size = Math.max(likely, this.#accepted);
      try {
        const page = await this.#try(size, get);
        this.#maximum = size;
        return page;
      } catch (error) {
        if (!this.#mayBeTooLarge(size, error)) throw error;
      }
    }
    throw refusal;
  }
}

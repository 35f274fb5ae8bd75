import { EVENT_TYPES, eventType } from "../../findings/event-types.js";
import { floorSecond } from "../../time.js";
import { type Position, type StoredEvent, UNDATED } from "../events/history.js";
import type { SortedEvents } from "../events/timeline.js";
import { mix } from "../random.js";
import type { Switches } from "../switches.js";
import { ok, Refusal, type Reply, type SandboxRequest } from "./server.js";

/** The rows that a request selects, in the order in which they are served. */
interface Listing {
  length: number;
  row(index: number): unknown;
  /** A cursor that `indexAfter` turns into the index of the next row, wherever that is by then. */
  cursorAt(index: number): string;
  indexAfter(cursor: string): number;
}

const DEFAULT_PAGE_SIZE = 50;
const FILTERS = ["date-added-from", "date-added-to"];
const LAST_NEXT = { absent: undefined, null: null, empty: "" };

function wholeNumber({ query }: SandboxRequest, name: string, min: number): number | undefined {
  const text = query[name];
  if (text === undefined) return undefined;
  if (!/^\d{1,9}$/.test(text) || Number(text) < min) throw new Refusal(400, `${name} must be ${min} or more.`);
  return Number(text);
}

function link(request: SandboxRequest, query: Record<string, string>, form: Switches["next"]): string {
  const origin = form === "relative" || form === "query" ? "" : `https://${request.headers.host}`;
  return `${origin}${form === "query" ? "" : request.path}?${new URLSearchParams(query)}`;
}

export function page(request: SandboxRequest, listing: Listing, switches: Switches): Reply {
  const { query } = request;
  const { emptyPages, maxPageSize } = switches;
  const asked = wholeNumber(request, "limit", 1);
  if (asked !== undefined && asked > maxPageSize && switches.overPageSize === "refuse") {
    throw new Refusal(400, "limit is too large.");
  }
  const limit = Math.min(asked ?? DEFAULT_PAGE_SIZE, maxPageSize);
  const start = query.cursor
    ? listing.indexAfter(Buffer.from(query.cursor, "base64url").toString())
    : (wholeNumber(request, "offset", 0) ?? 0);

  const reply = (items: unknown[], place?: Record<string, string>): Reply => {
    const filters = Object.entries(query).filter(([name]) => switches.nextKeepsFilters && FILTERS.includes(name));
    const following = { ...Object.fromEntries(filters), ...place, limit: `${limit}` };
    const next = place ? link(request, following, switches.next) : LAST_NEXT[switches.lastNext];
    return ok({ items, self: link(request, query, "absolute"), next });
  };

  if (emptyPages === "before" && !query.filled) {
    return reply([], { ...(query.cursor ? { cursor: query.cursor } : { offset: `${start}` }), filled: "true" });
  }
  const end = Math.min(start + limit, listing.length);
  const items = Array.from({ length: end - start }, (_, n) => listing.row(start + n));
  if (items.length === 0 || (end === listing.length && emptyPages !== "trailing")) return reply(items);
  if (switches.paging === "offset") return reply(items, { offset: `${end}` });
  return reply(items, { cursor: Buffer.from(listing.cursorAt(end - 1)).toString("base64url") });
}

export function arrayListing(rows: unknown[]): Listing {
  return {
    length: rows.length,
    row: (index) => rows[index],
    cursorAt: String,
    indexAfter: (cursor) => cursorNumber(cursor) + 1,
  };
}

function cursorNumber(text: string | undefined): number {
  if (!text || !/^-?\d{1,16}$/.test(text)) throw new Refusal(400, "cursor is not one that this service gave.");
  return Number(text);
}

/** Unstable ties move within blocks of this many rows. */
const UNSTABLE_SPAN = 7;

/** The position before every event stored at that time. */
const startOf = (storedAt: number): Position => ({ storedAt, serial: -1 });

function dateFilter({ query }: SandboxRequest, name: string): number | undefined {
  const text = query[name];
  if (text === undefined) return undefined;
  const time = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.000Z$/.test(text) ? Date.parse(text) : Number.NaN;
  if (Number.isNaN(time)) throw new Refusal(400, `${name} must be written YYYY-MM-DDTHH:MM:SS.000Z.`);
  return time;
}

function asRow({ summary, raw, verbatim }: StoredEvent, { types, sloppy }: Switches): unknown {
  if (raw) return raw.row;
  if (verbatim) return summary;
  const known = types === "slug" && eventType(summary.type);
  const row = known ? { ...summary, type: EVENT_TYPES[known].slug } : summary;
  return sloppy ? { ...row, triage_queue: "default" } : row;
}

/** Moves a rank among those of the same second, within `low` to `high`. Each salt gives another order. */
function amongTies(events: SortedEvents, rank: number, low: number, high: number, salt: number): number {
  const second = floorSecond(events.at(rank).storedAt);
  const first = Math.max(low, events.rank(startOf(second)));
  const end = Math.min(high, events.rank(startOf(second + 1000)));
  const block = rank - ((rank - first) % UNSTABLE_SPAN);
  return block + ((rank - block + mix(salt, block)) % Math.min(UNSTABLE_SPAN, end - block));
}

export function eventListing(request: SandboxRequest, events: SortedEvents, switches: Switches, salt: number): Listing {
  const from = dateFilter(request, "date-added-from");
  const to = dateFilter(request, "date-added-to");
  const filtered = from !== undefined || to !== undefined;
  const firstUndated = events.rank(startOf(UNDATED));
  const low = from !== undefined ? events.rank(startOf(from)) : 0;
  const high = Math.max(low, to !== undefined ? events.rank(startOf(to + 1)) : firstUndated);
  const dated = high - low;
  const length = dated + (filtered && !switches.undatedInDatedListings ? 0 : events.length - firstUndated);
  const ascending = switches.order === "asc";
  // A cursor names a row, which takes a total order.
  const isStable = switches.paging === "cursor" || switches.ties === "stable";

  const eventAt = (index: number): StoredEvent => {
    const place = ascending ? index : length - 1 - index;
    if (place >= dated) return events.at(firstUndated + place - dated);
    return events.at(isStable ? low + place : amongTies(events, low + place, low, high, salt));
  };

  return {
    length,
    row: (index) => asRow(eventAt(index), switches),
    cursorAt(index) {
      const { storedAt, serial } = eventAt(index);
      return `${storedAt} ${serial}`;
    },
    indexAfter(cursor) {
      const [storedAt, serial] = cursor.split(" ");
      const rank = events.rank({
        storedAt: cursorNumber(storedAt),
        serial: cursorNumber(serial) + (ascending ? 1 : 0),
      });
      const before = Math.min(length, Math.min(Math.max(rank, low), high) - low + Math.max(0, rank - firstUndated));
      return ascending ? before : length - before;
    },
  };
}

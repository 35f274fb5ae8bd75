export const RESET_FORMATS = ["date", "epoch", "seconds", "none"] as const;

/** How a Reset header is written. With "none", the Limit and Remaining headers are left out too. */
export type ResetFormat = (typeof RESET_FORMATS)[number];

export interface RateLimit {
  /** Requests in a window, which opens with its first request. */
  limit: number;
  /** Default 1000. */
  windowMs?: number;
  /** Default "date". */
  headers?: ResetFormat;
  /** How a 429 writes Retry-After. Default "seconds". */
  retryAfter?: "seconds" | "date" | "none";
}

export interface QuotaLimit {
  limit: number;
  /** It refills after this long. Default: at the start of the next UTC month. */
  windowMs?: number;
  /** Default "date". */
  headers?: ResetFormat;
}

/** How the service behaves where its descriptions disagree or are silent, and how it fails. */
export interface Switches {
  /** How a summary spells its `type`. */
  types: "upper" | "slug";
  order: "asc" | "desc";
  /** With "unstable", rows of one second move by a few places from one request to the next. */
  ties: "stable" | "unstable";
  /** Dates are stored, and filtered, to the millisecond, though shown to the second. */
  fineDates: boolean;
  maxPageSize: number;
  /** What a larger `limit` gets: fewer rows, or 400. */
  overPageSize: "cap" | "refuse";
  paging: "offset" | "cursor";
  /** The form of `next`: a whole URL, a path, or a query alone. */
  next: "absolute" | "relative" | "query";
  nextKeepsFilters: boolean;
  /** The last page's `next`. */
  lastNext: "absent" | "null" | "empty";
  /** Empty pages: one with a `next` before each page, or one without after the last. */
  emptyPages: "none" | "before" | "trailing";
  undatedInDatedListings: boolean;
  /** Replies break their schemas: unknown fields, stray spaces, and errors without `detail`. */
  sloppy: boolean;
  /** What an event that does not exist answers. With 200 the body is `null`. */
  deletedStatus: number;
  resolveIdField: "event_projection_id" | "id";
  /** The body's field is not seen, so that every call resolves. */
  misreadResolve: boolean;
  latencyMs: number;
  /** Added to every time that the headers give. */
  clockSkewMs: number;
  rateLimit: RateLimit | null;
  adminRateLimit: RateLimit | null;
  /** Setting it starts a full one. */
  quota: QuotaLimit | null;
  /** Ids of projects whose listings and events answer 403. */
  forbiddenProjects: readonly string[];
  /** Ids of events that answer with `failingStatus`. */
  failingEvents: readonly string[];
  failingStatus: number;
  /** Shares of requests, from 0 to 1, that get a 5xx, a reset connection, or JSON that stops halfway. */
  errorRate: number;
  resetRate: number;
  truncateRate: number;
  /** Epoch milliseconds from which the bearer token is refused. Given at the start, it is the JWT's `exp` too. */
  tokenExpiresAt: number;
}

export const DEFAULT_SWITCHES: Readonly<Switches> = {
  types: "upper",
  order: "desc",
  ties: "stable",
  fineDates: false,
  maxPageSize: 1000,
  overPageSize: "cap",
  paging: "offset",
  next: "absolute",
  nextKeepsFilters: true,
  lastNext: "null",
  emptyPages: "none",
  undatedInDatedListings: false,
  sloppy: false,
  deletedStatus: 404,
  resolveIdField: "event_projection_id",
  misreadResolve: false,
  latencyMs: 0,
  clockSkewMs: 0,
  rateLimit: null,
  adminRateLimit: { limit: 10, windowMs: 60_000 },
  quota: null,
  forbiddenProjects: [],
  failingEvents: [],
  failingStatus: 500,
  errorRate: 0,
  resetRate: 0,
  truncateRate: 0,
  tokenExpiresAt: Date.UTC(2100, 0, 1),
};

/** Ways in which the real service may turn out to behave. A correct client loads the same events from each. */
export const DIALECTS = {
  openapi: {},
  slugs: { types: "slug", resolveIdField: "id", lastNext: "absent" },
  ascending: { order: "asc", lastNext: "empty", deletedStatus: 400 },
  "unstable-ties": { ties: "unstable" },
  "fine-dates": { fineDates: true },
  "capped-pages": { maxPageSize: 20 },
  "refused-pages": { maxPageSize: 30, overPageSize: "refuse" },
  "relative-next": { next: "relative", deletedStatus: 403 },
  "forgetful-next": { next: "query", nextKeepsFilters: false },
  cursor: { paging: "cursor" },
  "empty-pages": { emptyPages: "before" },
  "trailing-page": { emptyPages: "trailing" },
  "undated-rows": { undatedInDatedListings: true },
  sloppy: { sloppy: true, deletedStatus: 200 },
} as const satisfies Record<string, Partial<Switches>>;

export type Dialect = keyof typeof DIALECTS;
export const DIALECT_NAMES = Object.keys(DIALECTS) as Dialect[];

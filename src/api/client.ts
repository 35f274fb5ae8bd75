import { parseService } from "../config/url.js";
import { ApiError, UsageError } from "../errors.js";
import { EVENT_TYPES, eventType } from "../findings/event-types.js";
import { isGuid } from "../findings/summary.js";
import { isObject, type JsonObject } from "../json.js";
import { defaultOf } from "../net/options.js";
import type { Log } from "../runtime.js";
import { floorSecond, iso } from "../time.js";
import type { Auth } from "./credentials.js";
import type { QuotaReserve } from "./gate/budget.js";
import type { RateLimit } from "./gate/pace.js";
import { API_OPTIONS, TOKEN_VARIABLES } from "./options.js";
import { type Listing, PageSize, pages } from "./paging.js";
import { listEachOnce } from "./relisting.js";
import { type ConnectionOptions, Requester } from "./requester.js";
import type { EventQuery, Page, Project, Source } from "./source.js";

export type { Auth };

/** The most that the service is said to put on a page. */
const PROJECT_PAGE_SIZE = 100;

export interface ClientOptions extends ConnectionOptions {
  baseUrl: string;
  auth: Auth;
  /** Requests in flight, at most. */
  concurrency?: number;
  /** Applies as well as any limit that the service advertises. */
  rateLimit?: RateLimit;
  /** The number of shards. It divides both a given and an advertised limit. */
  rateShare?: number;
  /** Retries and refused requests count too. */
  maxRequests?: number;
  /** The part of the quota to leave untouched. A share is from 0 to 1. */
  quotaReserve?: QuotaReserve;
  /** Warns once if the service sends no quota headers. */
  quotaReserveWasSet?: boolean;
}

export interface Client extends Source {
  /** Resolves or reopens an event. Throws ApiError unless the reply shows the state that was asked for. */
  setResolved(id: string, resolved: boolean, signal: AbortSignal): Promise<void>;
  /** Drops the requests in flight, which reject with their signal's reason. The client is of no use afterwards. */
  close(): Promise<void>;
}

function checkGuid(id: string, kind: "project" | "event"): string {
  if (isGuid(id)) return id.toLowerCase();
  throw new ApiError(`The ${kind} id is not a GUID (8-4-4-4-12 hex digits), so no request was sent.`);
}

function dateFilters({ from, to }: EventQuery): Record<string, string> {
  const wholeSecond = (time: number): string => iso(floorSecond(time));
  return {
    ...(from !== undefined && { "date-added-from": wholeSecond(from) }),
    ...(to !== undefined && { "date-added-to": wholeSecond(to) }),
  };
}

function readProjects(rows: unknown[], log: Log): (Project | undefined)[] {
  const projects = rows.map((row) => {
    if (!isObject(row) || (typeof row.id !== "string" && typeof row.id !== "number")) return undefined;
    const id = String(row.id).toLowerCase();
    return { id, name: typeof row.name === "string" ? row.name : id };
  });
  const skipped = projects.filter((project) => !project).length;
  if (skipped > 0) log.warn({ skipped }, "The API listed projects without an id. They are left out.");
  return projects;
}

/** Sends nothing until a method is called. Throws UsageError for a URL or a secret that cannot be used. */
export function createClient(options: ClientOptions): Client {
  const { concurrency = defaultOf(API_OPTIONS.concurrency) } = options;
  const service = parseService(options.baseUrl, TOKEN_VARIABLES, "/v3");
  const requester = new Requester(service.origin, options.auth, { ...options, concurrency });
  const sizes = { projects: new PageSize(), events: new PageSize() };

  function list(
    endpoint: keyof typeof sizes,
    listing: Pick<Listing, "action" | "path" | "filters" | "pageSize" | "offset">,
    signal: AbortSignal,
    onRequest?: () => void,
  ): AsyncIterable<Page> {
    // Pages go first: they are fetched one at a time, and details run out while one waits in the queue.
    const call = { action: listing.action, endpoint, urgent: true, onRequest, ifTooLarge: "Lower --page-size." };
    const get = (path: string): Promise<JsonObject> => requester.call({ ...call, path }, signal);
    return pages({ ...listing, service, sizes: sizes[endpoint], get });
  }

  return {
    host: new URL(service.origin).hostname,
    concurrency,

    async projects(signal) {
      const listing = { action: "list the projects", path: "/projects", filters: {} };
      const all = listEachOnce({
        pageSize: PROJECT_PAGE_SIZE,
        mayRepeat: true,
        async *pages(pageSize) {
          for await (const page of list("projects", { ...listing, pageSize }, signal)) {
            yield { ...page, rows: readProjects(page.rows, requester.runtime.log) };
          }
        },
        keepsMoving: () =>
          new ApiError(`Could not ${listing.action}: the list kept changing while it was read. Run again.`),
      });
      const projects: Project[] = [];
      try {
        for await (const { rows } of all) projects.push(...rows);
      } catch (error) {
        if (!(error instanceof ApiError && error.status === 404)) throw error;
        throw new UsageError(
          `There is no list of projects at ${service.origin}${service.root} (404). Check --base-url.`,
        );
      }
      return projects;
    },

    async *eventPages(projectId, query, signal) {
      const id = checkGuid(projectId, "project");
      const { pageSize, offset, onRequest } = query;
      const listing = { action: `list the events of project ${id}`, path: `/projects/${id}/events`, pageSize, offset };
      yield* list("events", { ...listing, filters: dateFilters(query) }, signal, onRequest);
    },

    async detail(type, id, { revealPasswords, retries, onRequest, admit }, signal) {
      const name = Object.hasOwn(EVENT_TYPES, type) ? type : eventType(String(type));
      if (!name) throw new ApiError("The event type is not one of the twelve with details, so no request was sent.");
      const { slug } = EVENT_TYPES[name];
      // The service requires this parameter of this type.
      const query = name === "CONSUMER_CREDENTIAL" ? `?reveal-passwords=${revealPasswords === true}` : "";
      const path = `${service.root}/events/${slug}/${checkGuid(id, "event")}${query}`;
      const call = { action: `get event ${id}`, endpoint: slug, path, retries, onRequest, admit };
      return await requester.call(call, signal);
    },

    async setResolved(id, resolved, signal) {
      const guid = checkGuid(id, "event");
      const action = `${resolved ? "resolve" : "reopen"} event ${guid}`;
      const path = `${service.root}/events/${guid}/is_resolved`;
      const body = { is_resolved: resolved };
      const reply = await requester.call({ action, endpoint: "resolve", method: "PATCH", path, body }, signal);
      // The field is optional, so a service that misreads it answers 200 with the wrong state.
      const state = reply.is_resolved ?? reply.isResolved ?? reply.resolved;
      const subject = reply.id ?? reply.event_projection_id ?? guid;
      if (state === resolved && typeof subject === "string" && subject.toLowerCase() === guid) return;
      const shown = state === !resolved ? `shows it as ${state ? "resolved" : "open"}` : "does not show its state";
      throw new ApiError(`Could not ${action}: the API's reply ${shown}. Check the event in the platform.`);
    },

    usage: () => requester.gate.usage(),
    keepBack: (requests, reason) => requester.gate.keepBack(requests, reason),
    close: () => requester.close(),
  };
}

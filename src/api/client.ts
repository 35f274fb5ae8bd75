import { ApiError, UsageError } from "../errors.js";
import { EVENT_TYPES, eventType } from "../findings/event-types.js";
import type { JsonObject } from "../json.js";
import { floorSecond, iso } from "../time.js";
import type { Auth } from "./credentials.js";
import type { QuotaReserve } from "./gate/budget.js";
import type { RateLimit } from "./gate/pace.js";
import { checkGuid, parseService } from "./guard.js";
import { PageSize } from "./page-size.js";
import { type Listing, pages } from "./paging.js";
import { listProjects } from "./projects.js";
import { type ConnectionOptions, Requester } from "./requester.js";
import type { EventQuery, Page, Source } from "./source.js";

export type { Auth };

export interface ClientOptions extends ConnectionOptions {
  baseUrl: string;
  auth: Auth;
  /** Requests in flight, at most. Default 8. */
  concurrency?: number;
  /** Kept to beside whatever the service advertises. */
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
  abort(): void;
  /** The same, and resolves when the connections are closed. */
  close(): Promise<void>;
}

function dateFilters({ from, to }: EventQuery): Record<string, string> {
  const wholeSecond = (time: number): string => iso(floorSecond(time));
  return {
    ...(from !== undefined && { "date-added-from": wholeSecond(from) }),
    ...(to !== undefined && { "date-added-to": wholeSecond(to) }),
  };
}

function checkNumbers({ concurrency = 1, rateLimit, rateShare = 1, requestTimeoutMs = 1 }: ClientOptions): void {
  const positive = [concurrency, rateShare, requestTimeoutMs, rateLimit?.requests ?? 1, rateLimit?.perMs ?? 1];
  if (Number.isInteger(concurrency) && positive.every((value) => value > 0)) return;
  throw new UsageError("concurrency (a whole number), rateLimit, rateShare and requestTimeoutMs must be above 0.");
}

/** Sends nothing until a method is called. Throws UsageError for a URL or a secret that cannot be used. */
export function createClient(options: ClientOptions): Client {
  checkNumbers(options);
  const { concurrency = 8 } = options;
  const service = parseService(options.baseUrl, "--base-url", "/v3");
  const requester = new Requester(service.origin, options.auth, { ...options, concurrency });
  const sizes = { projects: new PageSize(), events: new PageSize() };

  function list(
    endpoint: keyof typeof sizes,
    listing: Pick<Listing, "action" | "path" | "filters" | "pageSize">,
    signal: AbortSignal,
    onRequest?: () => void,
  ): AsyncIterable<Page> {
    // Pages come one after the other, so a page that queued behind details would leave the slots idle later.
    const call = { action: listing.action, endpoint, urgent: true, onRequest, ifTooLarge: "Lower --page-size." };
    const get = (path: string): Promise<JsonObject> => requester.call({ ...call, path }, signal);
    return pages({ ...listing, service, sizes: sizes[endpoint], get });
  }

  return {
    host: new URL(service.origin).hostname,
    concurrency,

    projects(signal) {
      const listing = { action: "list the projects", path: "/projects", filters: {} };
      const pass = (pageSize: number): AsyncIterable<Page> => list("projects", { ...listing, pageSize }, signal);
      return listProjects(pass, requester.runtime.log).catch((error: unknown) => {
        if (!(error instanceof ApiError && error.status === 404)) throw error;
        throw new UsageError(
          `There is no list of projects at ${service.origin}${service.root} (404). Check --base-url.`,
        );
      });
    },

    async *eventPages(projectId, query, signal) {
      const id = checkGuid(projectId, "project");
      const listing = { action: `list the events of project ${id}`, path: `/projects/${id}/events` };
      yield* list(
        "events",
        { ...listing, filters: dateFilters(query), pageSize: query.pageSize },
        signal,
        query.onRequest,
      );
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
    abort: () => void requester.close(),
    close: () => requester.close(),
  };
}

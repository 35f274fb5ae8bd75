import { EVENT_TYPES, eventType } from "../../findings/event-types.js";
import { isGuid } from "../../findings/summary.js";
import { isObject, type JsonObject, parseJson } from "../../json.js";
import type { StoredEvent } from "../events/history.js";
import type { EventStore } from "../events/store.js";
import type { Switches } from "../switches.js";
import { arrayListing, eventListing, page } from "./listings.js";
import { ok, Refusal, type Reply, type SandboxRequest } from "./server.js";

function pathId({ id }: SandboxRequest): string {
  if (!isGuid(id)) throw new Refusal(400, "The id is not a GUID.");
  return id;
}

function madeSloppy(detail: JsonObject): JsonObject {
  return {
    ...detail,
    ...(typeof detail.url === "string" && { url: detail.url.replace("/t/", "/t/thread ") }),
    ...(typeof detail.site_domain_name === "string" && { site_domain_name: `${detail.site_domain_name} ` }),
    triage: { queue: "default", score: 3 },
  };
}

/** The operations on projects and events. */
export class Operations {
  readonly #store: EventStore;
  readonly #switches: Switches;
  #listings = 0;

  constructor(store: EventStore, switches: Switches) {
    this.#store = store;
    this.#switches = switches;
  }

  projects(request: SandboxRequest): Reply {
    return page(request, arrayListing(this.#store.projects.map(({ id, name }) => ({ id, name }))), this.#switches);
  }

  events(request: SandboxRequest): Reply {
    const id = pathId(request);
    const events = this.#store.eventsOf(id);
    if (!events || this.#switches.forbiddenProjects.includes(id)) throw new Refusal(403, "No access to this project.");
    return page(request, eventListing(request, events, this.#switches, this.#listings++), this.#switches);
  }

  detail(request: SandboxRequest): Reply {
    const slug = request.path.split("/")[3] ?? "";
    const type = eventType(slug);
    if (!type || EVENT_TYPES[type].slug !== slug) throw new Refusal(404, "No such event type.");
    const reveal = request.query["reveal-passwords"];
    if (type === "CONSUMER_CREDENTIAL" && reveal !== "true" && reveal !== "false") {
      throw new Refusal(400, "reveal-passwords must be true or false.");
    }
    const event = this.#event(request);
    if (!event || eventType(String(event.summary.type)) !== type) return this.#missing();
    const detail = this.#store.detail(event, reveal === "true");
    return ok(detail && this.#switches.sloppy && !event.detail ? madeSloppy(detail) : detail);
  }

  resolve(request: SandboxRequest): Reply {
    const body = parseJson(request.body);
    if (!request.headers["content-type"]?.includes("json")) throw new Refusal(415, "The body must be JSON.");
    // The field is optional, so a body that spells it otherwise resolves.
    const wanted = isObject(body) ? (body.is_resolved ?? true) : undefined;
    if (typeof wanted !== "boolean") throw new Refusal(400, "is_resolved must be true or false.");
    if (!this.#event(request)) return this.#missing();
    const changed = this.#store.changeEvent(pathId(request), { is_resolved: wanted || this.#switches.misreadResolve });
    return ok({ [this.#switches.resolveIdField]: changed.id, is_resolved: changed.is_resolved });
  }

  #event(request: SandboxRequest): StoredEvent | undefined {
    const id = pathId(request);
    const { failingEvents, failingStatus, forbiddenProjects } = this.#switches;
    if (failingEvents.includes(id)) throw new Refusal(failingStatus, "This event cannot be read.");
    const event = this.#store.find(id);
    if (event && forbiddenProjects.includes(event.summary.project_id))
      throw new Refusal(403, "No access to this event.");
    return event;
  }

  #missing(): Reply {
    if (this.#switches.deletedStatus === 200) return ok(null);
    throw new Refusal(this.#switches.deletedStatus, "No such event.");
  }
}

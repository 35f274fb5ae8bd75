import { eventType } from "../../findings/event-types.js";
import type { JsonObject } from "../../json.js";
import { type SummaryRow, shownDate } from "../data/invent.js";
import { inventDetail, inventProject, inventSummary, type SandboxProject } from "../data/recipes.js";
import { guid, mix, UINT32_RANGE } from "../random.js";
import type { Switches } from "../switches.js";
import { epochMs, History, type HistoryOptions, type StoredEvent, type Time, UNDATED } from "./history.js";
import { type Share, type SortedEvents, Timeline } from "./timeline.js";

export interface DataOptions extends HistoryOptions {
  /** Default 2. The events are dealt to them in turn. */
  projects?: number;
  /** Planted in every field that holds a secret. Letters, digits and hyphens keep the URLs valid. */
  marker?: string;
}

/** A `date` is stored to the millisecond and shown cut to the second. Null is undated. */
type EventChange = Partial<Omit<SummaryRow, "id" | "project_id" | "date_added">> & { date?: Time | null };

interface NewEvent extends EventChange {
  id?: string;
  /** A project's id. Default: the first. */
  project?: string;
  /** Served as given, in every dialect. It supplies the id and the date. */
  summary?: JsonObject;
  /** Served as given. */
  detail?: JsonObject;
}

const UNDATED_DETAIL_TIME = Date.UTC(2025, 0, 1);

/** What the simulated service holds. */
export class EventStore {
  readonly projects: SandboxProject[] = [];
  readonly #seed: number;
  readonly #marker: string | undefined;
  readonly #now: () => number;
  readonly #history: History;
  /** The projects that the history is dealt to, in turn. */
  readonly #dealtTo: Timeline[];
  readonly #timelines = new Map<string, Timeline>();
  /** Events that were added or changed; null for those removed. */
  readonly #edited = new Map<string, StoredEvent | null>();
  /** A summary that was given may name any project, so the timeline of an edited event is remembered. */
  readonly #placedIn = new WeakMap<StoredEvent, Timeline>();
  #added = 0;

  constructor(seed: number, options: DataOptions, switches: Switches, now: () => number) {
    const { projects = 2 } = options;
    this.#seed = seed;
    this.#marker = options.marker;
    this.#now = now;
    this.#history = new History(mix(seed, 0), options, switches, now());
    this.#dealtTo = Array.from({ length: projects }, (_, first) => this.#addTimeline({}, { first, stride: projects }));
  }

  /** The project starts empty. */
  addProject(fields: Partial<SandboxProject> = {}): SandboxProject {
    return this.#addTimeline(fields).project;
  }

  /** Whatever is not given is invented, and the date is now. */
  addEvent(fields: NewEvent = {}): SummaryRow {
    const { id, project, summary: given, detail, date, type, ...rest } = fields;
    const timeline = this.#timeline(project);
    const givenDate = typeof given?.date_added === "string" ? Date.parse(given.date_added) || null : null;
    const event = this.#invent(timeline, date === undefined && given ? givenDate : date, type, id);
    event.summary = given ? (given as SummaryRow) : { ...event.summary, ...rest };
    Object.assign(event, { detail, verbatim: given !== undefined });
    this.#put(event, timeline);
    return event.summary;
  }

  /** Lists any value as a row. It is not an event: it has no detail, and `summaries` leaves it out. */
  addRow(row: unknown, { project, date }: Pick<NewEvent, "project" | "date"> = {}): void {
    const timeline = this.#timeline(project);
    timeline.insert({ ...this.#invent(timeline, date), raw: { row } });
  }

  changeEvent(id: string, { date, ...fields }: EventChange): SummaryRow {
    const { event, timeline } = this.#take(id);
    const changed = { ...event, summary: { ...event.summary, ...fields } };
    if (date !== undefined) {
      changed.storedAt = date === null ? UNDATED : epochMs(date);
      changed.summary.date_added = date === null ? null : shownDate(changed.storedAt);
    }
    this.#put(changed, timeline);
    return changed.summary;
  }

  removeEvent(id: string): void {
    this.#take(id);
  }

  /** The truth: every event now visible, with upper-case types, by project and then by date. */
  summaries(projectId?: string): SummaryRow[] {
    return (projectId ? [this.#timeline(projectId)] : [...this.#timelines.values()]).flatMap((timeline) => {
      const { length, at } = timeline.eventsAt(this.#now());
      return Array.from({ length }, (_, rank) => at(rank)).flatMap((event) => (event.raw ? [] : [event.summary]));
    });
  }

  eventsOf(projectId: string): SortedEvents | undefined {
    return this.#timelines.get(projectId.toLowerCase())?.eventsAt(this.#now());
  }

  find(id: string): StoredEvent | undefined {
    const key = id.toLowerCase();
    const edited = this.#edited.get(key);
    if (edited !== undefined) return edited ?? undefined;
    const serial = this.#history.serialOf(key, this.#now());
    if (serial === undefined) return undefined;
    const timeline = this.#dealtTo[serial % this.#dealtTo.length];
    return timeline && this.#history.event(serial, timeline.project);
  }

  /** Undefined for a type that is not one of the twelve. */
  detail(event: StoredEvent, revealPasswords: boolean): JsonObject | undefined {
    const { summary, storedAt } = event;
    const type = eventType(String(summary.type));
    if (event.detail || !type) return event.detail;
    const { domain } = this.#timelineOf(event).project;
    const time = storedAt === UNDATED ? UNDATED_DETAIL_TIME : storedAt;
    return inventDetail(type, { summary, domain, time, revealPasswords }, this.#marker);
  }

  #addTimeline(fields: Partial<SandboxProject>, share?: Share): Timeline {
    const project = { ...inventProject(mix(this.#seed, 1), this.projects.length), ...fields };
    const timeline = new Timeline(project, this.#history, share);
    this.projects.push(project);
    this.#timelines.set(project.id.toLowerCase(), timeline);
    return timeline;
  }

  #timeline(projectId = this.projects[0]?.id ?? ""): Timeline {
    const timeline = this.#timelines.get(projectId.toLowerCase());
    if (!timeline) throw new RangeError(`The sandbox has no project ${projectId}.`);
    return timeline;
  }

  #timelineOf(event: StoredEvent): Timeline {
    return this.#placedIn.get(event) ?? this.#timeline(event.summary.project_id);
  }

  #invent(timeline: Timeline, date: Time | null = this.#now(), type?: string, id?: string): StoredEvent {
    const index = this.#added++;
    const time = date === null ? null : epochMs(date);
    const summary = inventSummary(id ?? guid(mix(this.#seed, 2), index), timeline.project, time, type);
    return { storedAt: time ?? UNDATED, serial: UINT32_RANGE + index, summary };
  }

  #put(event: StoredEvent, timeline: Timeline): void {
    timeline.insert(event);
    this.#placedIn.set(event, timeline);
    this.#edited.set(String(event.summary.id).toLowerCase(), event);
  }

  #take(id: string): { event: StoredEvent; timeline: Timeline } {
    const event = this.find(id);
    if (!event) throw new RangeError(`The sandbox has no event ${id}.`);
    const timeline = this.#timelineOf(event);
    timeline.remove(event);
    this.#edited.set(id.toLowerCase(), null);
    return { event, timeline };
  }
}

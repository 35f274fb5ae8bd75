// The three kinds of sink, in memory.
import type { Batch, Entry, ScanFilter } from "../../../src/destinations/sink.js";
import type { Process } from "./process.js";
import type { World } from "./world.js";

interface Access {
  /** Makes an operation, which takes time and may meet a fault. */
  call<T>(operation: string, effect: () => T): Promise<T>;
  /** Records that a document was stored. */
  note(entry: Entry): void;
  /** Whether this project's documents belong here. */
  sees(project: string): boolean;
  route: string | undefined;
  by: Process;
}

const checkRemoval = async () => {};

export function archive(world: World, sink: string, { call, note, sees, route }: Access) {
  const isHere = (key: string) => objects.has(key) && sees(/^project=([^/]+)/.exec(key)?.[1]);
  const objects: Map<string, Entry[]> = world.archives[sink];
  const notes: Map<string, string> = world.notes[sink];
  const create = ({ key, entries }: Batch) => {
    if (objects.has(key)) return false;
    objects.set(key, entries);
    entries.forEach(note);
    return true;
  };
  return {
    create: (batch: Batch) => call(`create ${batch.key}`, () => create(batch)),
    read: (key: string) => call(`read ${key}`, () => (isHere(key) ? { key, entries: objects.get(key) } : undefined)),
    async *keys(prefix: string) {
      yield* await call("keys", () =>
        [...objects.keys()].filter((key) => key.startsWith(prefix) && isHere(key)).sort(),
      );
    },
    replace: ({ key, entries }: Batch) => call(`replace ${key}`, () => void objects.set(key, entries)),
    remove: (key: string) => call(`remove ${key}`, () => void objects.delete(key)),
    purge: (prefix: string) => call(`purge ${prefix}`, () => {}),
    checkRemoval,
    readNote: (name: string) => call(`read note ${name}`, () => notes.get(`${route}/${name}`)),
    writeNote: (name: string, text: string) =>
      call(`write note ${name}`, () => void notes.set(`${route}/${name}`, text)),
  };
}

export function index({ index: documents, service }: World, _sink: string, { call, note, sees, route }: Access) {
  const projectOf = ({ json }: Entry) => JSON.parse(json).organization.id;
  const find = (id: string) => [documents.get(id) ?? []].flat().filter((entry) => !route || sees(projectOf(entry)));
  const upsert = (entry: Entry, index: number) => {
    if (service.events.find(({ id }) => id === entry.id)?.refused) return [{ index, reason: "mapping" }];
    if (entry.observedAt < (documents.get(entry.id)?.observedAt ?? 0)) return [];
    documents.set(entry.id, entry);
    note(entry);
    return [];
  };
  return {
    write: ({ entries }: Batch) => call("write", () => entries.flatMap(upsert)),
    lookup: (ids: string[]) => call("lookup", () => ids.flatMap(find)),
    async *scan({ projectId, from = -Infinity, to = Infinity }: ScanFilter) {
      const matches = (entry: Entry) =>
        entry.timestamp >= from && entry.timestamp < to && (!projectId || projectOf(entry) === projectId);
      yield* await call("scan", () => [...documents.keys()].sort().flatMap(find).filter(matches));
    },
    remove: (ids: string[]) => call("remove", () => ids.flatMap(find).filter(({ id }) => documents.delete(id)).length),
    checkRemoval,
  };
}

export function stream(world: World, _sink: string, { call, note, by }: Access) {
  const append = (entry: Entry) => {
    world.stream.push({ entry, by });
    note(entry);
    return [];
  };
  return { write: ({ entries }: Batch) => call("write", () => entries.flatMap(append)) };
}

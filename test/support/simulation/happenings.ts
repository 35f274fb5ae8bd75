import type { History } from "./history.js";
import { some } from "./lists.js";
import { LATE_WRITE_MS } from "./process.js";
import { isArchive } from "./world.js";

const eventAt = ({ world }: History, which: number) => world.service.events[which % world.service.events.length];

/** The steps that change the service, the sinks or the job's settings. One that finds nothing to change gives false. */
export const HAPPENINGS: Record<string, (history: History, step) => unknown> = {
  wait: () => {},

  arrive: (history, { event, agoMs }) => history.add({ ...event, date: history.world.time.now - agoMs }),
  change(history, step) {
    for (const event of some(history.world.service.events, step)) history.change(event, event.version + 1);
  },
  revert(history) {
    for (const event of history.world.service.events) history.change(event, 0);
  },
  mend: (history, { which }) => Object.assign(eventAt(history, which) ?? {}, { failing: false, refused: false }),
  remove(history, { which }) {
    const { service } = history.world;
    const event = eventAt(history, which);
    service.events = service.events.filter((other) => other !== event);
    if (event) history.lives.get(event.id).removedAt = history.world.time.now;
  },

  down: ({ world }, { sink }) => world.down.add(sink),
  up({ world, recoveries }, { sink }) {
    world.down.delete(sink);
    recoveries.push({ sink, at: world.time.now });
  },

  /** Objects or documents are deleted. Not under a write that is on its way: that could create a key again. */
  async lose(history, step) {
    const { world } = history;
    if (step.sink === "stream") return false;
    await world.time.sleep(LATE_WRITE_MS);
    const stored = isArchive(step.sink) ? world.archives[step.sink] : world.index;
    const keys = some([...stored.keys()], step);
    for (const key of keys) {
      for (const { id } of [stored.get(key)].flat()) history.lost.add(id);
      stored.delete(key);
    }
    return keys.length > 0;
  },

  "add mirror"(history) {
    const { sinks } = history.world;
    if (sinks.includes("mirror")) return false;
    history.world.sinks = [...sinks, "mirror"];
    history.settingsChanged();
  },

  /** A job with a state of its own loads everything into the mirror, and numbers the revisions in its own way. */
  async "fill mirror"(history) {
    const { world } = history;
    await world.time.sleep(LATE_WRITE_MS);
    if (world.sinks.includes("mirror") || world.archives.mirror.size > 0) return false;
    const { process, ended } = history.spawn({ act: "backfill" }, { values: new Map(), into: ["mirror"], filters: {} });
    history.stranger = process;
    await ended;
    for (const { id } of world.archived("mirror")) history.foreign.add(id);
    history.settingsChanged();
  },

  filter(history, { filters }) {
    history.filters = filters;
    history.settingsChanged();
  },

  /** The same contents under another address. */
  rename(history, { sink }) {
    history.world.addresses = { ...history.world.addresses, [sink]: `${history.world.addresses[sink]}-moved` };
    history.settingsChanged();
  },
};

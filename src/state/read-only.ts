import type { StateStore, Stored } from "../destinations/store.js";

/** For a dry run: reads the real store, and keeps every write in memory. */
export function readOnly(store: StateStore): StateStore {
  const written = new Map<string, Stored>();
  return {
    name: store.name,
    check: async () => {},
    get: async (key) => written.get(key) ?? store.get(key),
    put: async (key, text) => {
      written.set(key, { text, version: "unsaved" });
      return "unsaved";
    },
    delete: async () => {},
    close: async () => {},
  };
}

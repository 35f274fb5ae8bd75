import { join } from "node:path";
import { folderPlace, textsUnder } from "../job/places.js";

/*
 * These tests need more of a place than test/support/job/places.ts gives:
 *
 *   everything()   every text that can still be read from it: documents, state, notes, old versions and leftovers
 *   within(name)   a place inside it, or beside it under the same prefix, for a route or a state
 *   replacing      for `trap`: the point at which documents have changed and the state has not
 */

export function wholeFolder() {
  const place = folderPlace();
  const within = (name) => {
    const url = join(place.url, name);
    const lines = () => textsUnder(join(url, "events")).flatMap((text) => text.split("\n").filter(Boolean));
    return { url, isArchive: true, documents: async () => lines().map((line) => JSON.parse(line)) };
  };
  return { ...place, everything: async () => textsUnder(place.url), within, replacing: [1, "before .*/ledger/"] };
}

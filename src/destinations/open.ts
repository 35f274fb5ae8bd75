import type { Connection } from "./connection.js";
import type { Location, StateLocation } from "./location.js";
import type { Archive, Sink } from "./sink.js";
import type { StateStore } from "./store.js";
import { destinationOf } from "./table.js";

/** Creates nothing and sends nothing. A routed location must be given its route first. */
export function openSink(location: Location, connection: Connection): Promise<Sink | Archive> {
  return destinationOf(location).openSink(location, connection);
}

/** The location is the state's own folder, prefix or index. Creates nothing and sends nothing. */
export async function openStore(location: StateLocation, connection: Connection): Promise<StateStore> {
  const { openStore } = destinationOf(location);
  if (!openStore) throw new TypeError(`${location.name} cannot hold the state`);
  return openStore(location, connection);
}

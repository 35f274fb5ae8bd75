import type { Connection } from "../destinations/connection.js";
import { isRouted, type Location, routeLocation } from "../destinations/location.js";
import { openSink } from "../destinations/open.js";
import type { Archive, Sink } from "../destinations/sink.js";
import type { RoutedSink } from "../partition/job.js";

/** Creates nothing and sends nothing. A location with `{project}` opens each route's sink when it is asked for. */
export async function openLocation(location: Location, connection: Connection): Promise<Sink | Archive | RoutedSink> {
  if (!isRouted(location)) return openSink(location, connection);
  const routes = new Map<string, Promise<Sink | Archive>>();
  return {
    name: location.name,
    open(route) {
      const opening = routes.get(route) ?? openSink(routeLocation(location, route), connection);
      routes.set(route, opening);
      return opening;
    },
    async close() {
      await Promise.allSettled([...routes.values()].map(async (opening) => (await opening).close()));
    },
  };
}

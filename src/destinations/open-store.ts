import type { Connection } from "./connection.js";
import type { StateLocation } from "./location.js";
import type { StateStore } from "./store.js";

/** The location is the state's own folder, prefix or index. Creates nothing, and imports only the back end in use. */
export async function openStore(location: StateLocation, connection: Connection): Promise<StateStore> {
  switch (location.kind) {
    case "folder":
      return (await import("./folder/store.js")).openFolderStore(location);
    case "s3":
      return (await import("./s3/store.js")).openS3Store(location, connection);
    case "elasticsearch":
    case "opensearch":
      return (await import("./elasticsearch/store.js")).openElasticStore(location, connection);
  }
}

import type { Connection } from "./connection.js";
import type { Location } from "./location.js";
import type { Archive, Sink } from "./sink.js";

/** Creates nothing and sends nothing. A back end is imported only when it is used, since clients are slow to load. */
export async function openSink(location: Location, connection: Connection): Promise<Sink | Archive> {
  switch (location.kind) {
    case "folder":
      return (await import("./folder/index.js")).openFolderArchive(location);
    case "stdout":
      return (await import("./stdout/index.js")).openStdoutSink(location);
    case "s3":
      return (await import("./s3/index.js")).openS3Archive(location, connection);
    case "elasticsearch":
    case "opensearch":
      return (await import("./elasticsearch/index.js")).openElasticSink(location, connection);
    case "splunk":
      return (await import("./splunk/index.js")).openSplunkSink(location, connection);
  }
}

import { SinkError } from "../../errors.js";
import { createArchive, type Objects } from "../archive.js";
import type { Connection } from "../connection.js";
import type { S3Location } from "../location.js";
import type { Archive } from "../sink.js";
import { BucketClient } from "./bucket.js";
import { probeCreation, probeListing } from "./probe.js";

export function openS3Archive(location: S3Location, connection: Connection): Archive {
  const bucket = new BucketClient(location, connection, SinkError);
  const objects: Objects = {
    name: location.name,
    async check(signal) {
      await probeListing(bucket, "events/", signal);
      // A SIEM reads whatever appears under events/.
      await probeCreation(bucket, "state/", signal);
    },
    create: async (path, bytes, signal) => (await bucket.put(path, bytes, undefined, signal)) !== undefined,
    has: (path, signal) => bucket.has(path, signal),
    read: async (path, signal) => (await bucket.get(path, signal))?.bytes,
    list: (folder, signal) => bucket.list(folder, signal),
    close: async () => bucket.close(),
  };
  return createArchive(objects, "gzip");
}

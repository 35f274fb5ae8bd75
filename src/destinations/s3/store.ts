import { StateError } from "../../errors.js";
import type { Connection } from "../connection.js";
import type { S3Location } from "../location.js";
import type { StateStore } from "../store.js";
import { checkedKey, isKey } from "../store-key.js";
import { BucketClient } from "./bucket.js";
import { probeCreation, probeListing, probeReplacement } from "./probe.js";

const EXTENSION = ".json";

/** A key is one object, and its version is the ETag. */
export function openS3Store(location: S3Location, connection: Connection): StateStore {
  const bucket = new BucketClient(location, connection, StateError);
  const pathOf = (key: string): string => checkedKey(key, location.name) + EXTENSION;

  return {
    name: location.name,
    async check() {
      await probeListing(bucket, "");
      await probeReplacement(bucket, await probeCreation(bucket, ""));
    },
    async get(key) {
      const stored = await bucket.get(pathOf(key));
      return stored && { text: new TextDecoder().decode(stored.bytes), version: stored.etag };
    },
    async put(key, text, version) {
      // Some MinIO releases let If-Match pass on a missing key. A deleted key is not written again, so this is no race.
      if (version !== undefined && !(await bucket.has(pathOf(key)))) return undefined;
      return bucket.put(pathOf(key), text, version);
    },
    delete: async (key) => bucket.delete(pathOf(key)),
    async *list(prefix) {
      for await (const path of bucket.list(prefix)) {
        const key = path.slice(0, -EXTENSION.length);
        if (path.endsWith(EXTENSION) && isKey(key)) yield key;
      }
    },
    close: async () => bucket.close(),
  };
}

import { constants } from "node:fs";
import { access, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { SinkError } from "../../errors.js";
import { exists, unlessMissing, walk } from "../../files.js";
import { createArchive, type Objects } from "../archive.js";
import { MAX_OBJECT_BYTES } from "../encoding.js";
import { DamagedObjectError } from "../entry.js";
import type { FolderLocation } from "../location.js";
import type { Archive } from "../sink.js";
import { FileCreator } from "./creator.js";
import { explain } from "./errors.js";

export function openFolderArchive({ name, path: root }: FolderLocation): Archive {
  const files = new FileCreator(root);

  function fail(error: unknown): never {
    throw explain(error, name, SinkError);
  }

  async function check(): Promise<void> {
    await files.probe();
    // The trailing slash makes a plain file an error.
    await unlessMissing(access(join(root, "events/"), constants.R_OK | constants.W_OK | constants.X_OK));
  }

  async function read(path: string): Promise<Buffer> {
    if ((await stat(path)).size > MAX_OBJECT_BYTES) throw new DamagedObjectError(path);
    return readFile(path);
  }

  const objects: Objects = {
    name,
    check: () => check().catch(fail),
    create: (path, bytes) => files.create(join(root, path), bytes).catch(fail),
    has: (path) => exists(join(root, path)).catch(fail),
    read: (path) => unlessMissing(read(join(root, path))).catch(fail),
    async *list(folder) {
      try {
        yield* walk(root, folder);
      } catch (error) {
        fail(error);
      }
    },
    async close() {},
  };
  return createArchive(objects, "none");
}

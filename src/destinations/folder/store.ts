import { readdir, readFile, rmdir, unlink } from "node:fs/promises";
import { join, posix } from "node:path";
import { StateError } from "../../errors.js";
import { exists, unlessMissing, walk } from "../../files.js";
import type { FolderLocation } from "../location.js";
import type { StateStore, Stored } from "../store.js";
import { checkedKey, isKey } from "../store-key.js";
import { FileCreator } from "./creator.js";
import { explain } from "./errors.js";

const VERSION_FILE = /^[1-9]\d*\.json$/;

function fileOf(folder: string, version: number | string): string {
  return join(folder, `${version}.json`);
}

/** Highest first. */
async function versionsIn(folder: string): Promise<number[]> {
  const names = (await unlessMissing(readdir(folder))) ?? [];
  const versions = names.filter((name) => VERSION_FILE.test(name)).map((name) => Number.parseInt(name, 10));
  return versions.sort((a, b) => b - a);
}

/**
 * A key is a folder of numbered files, and the highest is its value. Lower ones are cleaned up, so a paused process can
 * create one of them again: whoever reads or writes a version confirms afterwards that it is still the highest.
 */
export function openFolderStore({ name, path: root }: FolderLocation): StateStore {
  const files = new FileCreator(root);

  function fail(error: unknown): never {
    throw explain(error, name, StateError);
  }

  function folderOf(key: string): string {
    return join(root, checkedKey(key, name));
  }

  async function get(key: string): Promise<Stored | undefined> {
    const folder = folderOf(key);
    let [version] = await versionsIn(folder);
    while (version !== undefined) {
      const file = fileOf(folder, version);
      const text = await unlessMissing(readFile(file, "utf8"));
      const [highest] = await versionsIn(folder);
      if (highest === version) {
        if (text === undefined) throw new StateError(`${file} is listed but cannot be read. Restore it.`);
        return { text, version: String(version) };
      }
      version = highest;
    }
    return undefined;
  }

  async function put(key: string, text: string, version: string | undefined): Promise<string | undefined> {
    const folder = folderOf(key);
    if (version !== undefined && !(await exists(fileOf(folder, version)))) return undefined;
    const next = Number(version ?? 0) + 1;
    if (!(await files.create(fileOf(folder, next), text))) return undefined;
    const [highest, ...older] = await versionsIn(folder);
    if (highest !== next) return undefined;
    // A leftover does no harm, and the next put removes it.
    await Promise.allSettled(older.map((old) => unlink(fileOf(folder, old))));
    return String(next);
  }

  async function remove(key: string): Promise<void> {
    const folder = folderOf(key);
    // Lowest first, so that a crash cannot bring an old value back.
    for (const version of (await versionsIn(folder)).reverse()) await unlessMissing(unlink(fileOf(folder, version)));
    await rmdir(folder).catch(() => {});
  }

  return {
    name,
    check: () => files.probe().catch(fail),
    get: (key) => get(key).catch(fail),
    put: (key, text, version) => put(key, text, version).catch(fail),
    delete: (key) => remove(key).catch(fail),
    async *list(prefix) {
      let previous: string | undefined;
      try {
        for await (const path of walk(root, prefix)) {
          const { dir: key, base } = posix.parse(path);
          if (key === previous || !key.startsWith(prefix) || !isKey(key) || !VERSION_FILE.test(base)) continue;
          previous = key;
          yield key;
        }
      } catch (error) {
        fail(error);
      }
    },
    async close() {},
  };
}

import { readdir, readFile, rmdir, unlink } from "node:fs/promises";
import { join } from "node:path";
import { StateError } from "../../errors.js";
import { exists, unlessMissing } from "../../files.js";
import { checkedKey, type StateStore, type Stored } from "../store.js";
import { Files } from "./files.js";
import type { FolderLocation } from "./index.js";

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
export function openFolderStore(location: FolderLocation): StateStore {
  const files = new Files(location, StateError);
  const folderOf = (key: string): string => join(location.path, checkedKey(key, location.name));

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
    name: location.name,
    check: () => files.run(() => files.probe()),
    get: (key) => files.run(() => get(key)),
    put: (key, text, version) => files.run(() => put(key, text, version)),
    delete: (key) => files.run(() => remove(key)),
    list: (prefix) =>
      files.run(async () => {
        const names = (await unlessMissing(readdir(folderOf(prefix.slice(0, -1))))) ?? [];
        const keys = names.filter((name) => !name.startsWith(".")).map((name) => prefix + name);
        const versions = await Promise.all(keys.map((key) => versionsIn(join(location.path, key))));
        return keys.filter((_, index) => versions[index]?.length);
      }),
    async close() {},
  };
}

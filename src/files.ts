import { access, open, readdir } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { errorCode } from "./errors.js";

export function isMissing(error: unknown): boolean {
  // NFS says ESTALE of a file that another machine removed.
  return errorCode(error) === "ENOENT" || errorCode(error) === "ESTALE";
}

export async function unlessMissing<T>(operation: Promise<T>): Promise<T | undefined> {
  try {
    return await operation;
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

export async function exists(path: string): Promise<boolean> {
  return (await unlessMissing(access(path).then(() => true))) ?? false;
}

/** The files under `root/folder` (empty, or ending in a slash), sorted, as paths from the root. Skips hidden ones. */
export async function* walk(root: string, folder: string): AsyncGenerator<string> {
  const children = (await unlessMissing(readdir(join(root, folder), { withFileTypes: true }))) ?? [];
  const names = children.map((child) => (child.isDirectory() ? `${child.name}/` : child.name));
  for (const name of names.sort()) {
    if (name.startsWith(".")) continue;
    if (name.endsWith("/")) yield* walk(root, folder + name);
    else yield folder + name;
  }
}

export async function syncFolder(path: string): Promise<void> {
  // Windows cannot flush a folder.
  if (process.platform === "win32") return;
  const handle = await open(path, "r");
  try {
    await handle.sync();
  } catch (error) {
    // Nor can some network file systems, whose folder operations are synchronous anyway.
    if (errorCode(error) !== "EINVAL" && errorCode(error) !== "ENOTSUP") throw error;
  } finally {
    await handle.close();
  }
}

/** No shell expands the `~` in a file, a variable or `--flag=~/path`. */
export function expandHome(path: string): string {
  return /^~([/\\]|$)/.test(path) ? join(homedir(), path.slice(1)) : path;
}

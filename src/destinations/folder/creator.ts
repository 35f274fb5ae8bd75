import { randomUUID } from "node:crypto";
import { link, mkdir, open, readdir, unlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { errorCode } from "../../errors.js";
import { exists, isMissing, syncFolder, unlessMissing } from "../../files.js";

const FILE_MODE = 0o600;
const FOLDER_MODE = 0o700;
const TEMPORARY_NAME = /^[0-9a-f-]{36}\.part$/;
const MAX_ATTEMPTS = 50;
const MAX_KNOWN_FOLDERS = 1000;

async function writeDurably(path: string, data: string | Buffer): Promise<void> {
  const handle = await open(path, "wx", FILE_MODE);
  try {
    await handle.writeFile(data);
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** Unlike a rename, a link never replaces its target. */
async function linkIfNew(source: string, target: string): Promise<boolean> {
  try {
    await link(source, target);
    return true;
  } catch (error) {
    if (errorCode(error) === "EEXIST") return false;
    throw error;
  }
}

/** Creates private files under one root: whole or not at all, never over another, and on disk when it resolves. */
export class FileCreator {
  readonly #root: string;
  readonly #temporary: string;
  readonly #folders = new Map<string, Promise<void>>();
  #swept: Promise<void> | undefined;

  constructor(root: string) {
    this.#root = root;
    this.#temporary = join(root, ".tmp");
  }

  /** False when the path is taken. */
  async create(path: string, data: string | Buffer): Promise<boolean> {
    this.#swept ??= this.#sweep();
    await this.#swept;
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#attempt(path, data);
      } catch (error) {
        this.#folders.clear();
        if (!isMissing(error) || attempt === MAX_ATTEMPTS) throw error;
      }
    }
  }

  /** Proves that a file can be written and linked. */
  async probe(): Promise<void> {
    const path = this.#temporaryPath();
    await this.create(path, "probe\n");
    await unlessMissing(unlink(path));
  }

  async #attempt(path: string, data: string | Buffer): Promise<boolean> {
    await this.#ensure(this.#temporary);
    await this.#ensure(dirname(path));
    const temporary = this.#temporaryPath();
    try {
      await writeDurably(temporary, data);
      const created = await linkIfNew(temporary, path);
      // Also when the path is taken: its writer may have died before this step, and the caller will rely on the file.
      await syncFolder(dirname(path));
      return created;
    } finally {
      await unlink(temporary).catch(() => {});
    }
  }

  #temporaryPath(): string {
    return join(this.#temporary, `${randomUUID()}.part`);
  }

  /** Removes what crashes left. A live writer that loses its file this way writes it again, so no age is guessed. */
  async #sweep(): Promise<void> {
    const names = await readdir(this.#temporary).catch(() => []);
    const ours = names.filter((name) => TEMPORARY_NAME.test(name));
    await Promise.allSettled(ours.map((name) => unlink(join(this.#temporary, name))));
  }

  #ensure(folder: string): Promise<void> {
    let made = this.#folders.get(folder);
    if (!made) {
      if (this.#folders.size >= MAX_KNOWN_FOLDERS) this.#folders.clear();
      made = this.#make(folder);
      this.#folders.set(folder, made);
    }
    return made;
  }

  async #make(folder: string): Promise<void> {
    // The root and what is above it are the user's, and may not be ours to open.
    if (folder.length <= this.#root.length && (await exists(folder))) return;
    const parent = dirname(folder);
    if (parent !== folder) await this.#ensure(parent);
    await mkdir(folder, FOLDER_MODE).catch((error: unknown) => {
      if (errorCode(error) !== "EEXIST") throw error;
    });
    await syncFolder(parent);
  }
}

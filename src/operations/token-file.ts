import { readFile, realpath, stat } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { decodeText } from "../config/text-file.js";
import { BreachpipeError, errorCode, UsageError } from "../errors.js";
import { replaceFile, unlessMissing, withStagedFile } from "../files.js";

const MAX_TOKEN_BYTES = 16_384;

const REMEDIES: Record<string, string> = {
  ENOENT: "Create its folder first",
  ENOSPC: "Free some space",
  EDQUOT: "Free some space",
  EACCES: "Run as a user who may write in its folder",
  EPERM: "Run as the file's owner",
  EROFS: "Choose a writable volume",
  EBUSY: "It is mounted by itself, and so cannot be replaced: mount its folder",
};

function cannotWrite(path: string, error: unknown): string {
  const code = errorCode(error) ?? "unknown error";
  return `Cannot write ${path} (${code}). ${REMEDIES[code] ?? "Check the path"}.`;
}

interface Previous {
  content: Buffer;
  uid: number;
  gid: number;
}

/** A file that holds one token. Its readers see the old content or the new, and never a part. */
export class TokenFile {
  private constructor(
    private readonly path: string,
    private readonly previous: Previous | undefined,
  ) {}

  /** Proves that it can be written, and changes nothing. A symbolic link is followed. Throws UsageError. */
  static async open(given: string): Promise<TokenFile> {
    try {
      const path = (await unlessMissing(realpath(given))) ?? resolve(given);
      const previous = await readPrevious(path);
      await withStagedFile(dirname(path), "probe\n", async () => {}, { owner: previous });
      return new TokenFile(path, previous);
    } catch (error) {
      throw error instanceof UsageError ? error : new UsageError(cannotWrite(given, error));
    }
  }

  /** On disk when it resolves. */
  async write(content: string | Buffer): Promise<void> {
    try {
      // When root rotates a service's token, the service must still be able to read it.
      await replaceFile(this.path, content, { owner: this.previous });
    } catch (error) {
      throw new BreachpipeError("file", cannotWrite(this.path, error));
    }
  }

  /** Undefined when it cannot be read. */
  read(): Promise<string | undefined> {
    return readFile(this.path, "utf8").then(
      (text) => text.trim(),
      () => undefined,
    );
  }

  /** Puts back what was there. False when there was nothing, or it cannot be done. */
  async restore(): Promise<boolean> {
    if (!this.previous?.content.length) return false;
    return this.write(this.previous.content).then(
      () => true,
      () => false,
    );
  }
}

async function readPrevious(path: string): Promise<Previous | undefined> {
  const stats = await unlessMissing(stat(path));
  if (!stats) return undefined;
  const content = stats.isFile() && stats.size <= MAX_TOKEN_BYTES ? await readFile(path) : undefined;
  // Several lines, or NAME=value, are settings that the token would wipe out.
  if (content && !/\n|^(export )?\w+ ?[=:] ?[^=]/.test(decodeText(content, path).trim())) {
    return { content, uid: stats.uid, gid: stats.gid };
  }
  throw new UsageError(`${path} is not a file with a token alone in it, so it is not replaced. Name another.`, "usage");
}

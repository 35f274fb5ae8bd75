import { closeSync, openSync, readSync } from "node:fs";
import { CFileResource } from "cspell-io";
import { errorCode, UsageError } from "../errors.js";

export const MAX_TEXT_FILE_BYTES = 2 ** 20;

const FAULTS: Record<string, string> = {
  ENOENT: "does not exist. Check the path",
  ENOTDIR: "does not exist. Check the path",
  EISDIR: "is a folder. Name a file",
  EACCES: "may not be read by this user. Check its permissions",
};

const NAMELESS = new URL("file:///");

/** UTF-8 or UTF-16, with or without a BOM, with any line ending. A byte that is neither becomes U+FFFD. */
export function decodeLines(bytes: Buffer, label: string): string {
  // The library would unpack it, whatever its size.
  if (isGzip(bytes)) throw new UsageError(`${label} is compressed. Unpack it first.`);
  return CFileResource.from(NAMELESS, new Uint8Array(bytes))
    .getText()
    .replace(/^\uFEFF+/, "")
    .replace(/\r+\n?/g, (ending) => (ending.endsWith("\n") ? "\n" : "\n".repeat(ending.length)));
}

export const isGzip = (bytes: Buffer): boolean => bytes[0] === 0x1f && bytes[1] === 0x8b;

/** The same, but a binary file is refused. */
export function decodeText(bytes: Buffer, label: string): string {
  const text = decodeLines(bytes, label);
  if (text.includes("\0")) throw new UsageError(`${label} is not a text file. Save it as UTF-8 or UTF-16.`);
  return text;
}

/** For a value from a file: with a letter lost, it would be another path, project or key. */
export function refuseUndecoded(value: string, label: string): string {
  if (!value.includes("\uFFFD")) return value;
  throw new UsageError(`${label} is not UTF-8 or UTF-16. Convert the file, as with: iconv -f latin1 -t utf-8`);
}

export function unreadable(error: unknown, label: string): UsageError {
  const code = errorCode(error) ?? "unknown error";
  return new UsageError(`${label} ${FAULTS[code] ?? `cannot be read (${code}). Check the path`}.`);
}

/** Errors begin with `label` and do not add the path, since a secret is sometimes given where its file should be. */
export function readTextFile(path: string, label: string): string {
  let bytes: Buffer;
  try {
    bytes = readAtMost(path, MAX_TEXT_FILE_BYTES + 1);
  } catch (error) {
    throw unreadable(error, label);
  }
  if (bytes.length > MAX_TEXT_FILE_BYTES) {
    throw new UsageError(
      `${label} is larger than ${MAX_TEXT_FILE_BYTES / 2 ** 20} MiB. Check that it is the right file.`,
    );
  }
  return decodeText(bytes, label);
}

// A pipe or a device has no size to ask for.
function readAtMost(path: string, limit: number): Buffer {
  const file = openSync(path, "r");
  try {
    const buffer = Buffer.allocUnsafe(limit);
    let length = 0;
    while (length < limit) {
      const read = readSync(file, buffer, length, limit - length, null);
      if (read === 0) break;
      length += read;
    }
    return buffer.subarray(0, length);
  } finally {
    closeSync(file);
  }
}

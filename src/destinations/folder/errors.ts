import { errorCode, type Failure } from "../../errors.js";

const FULL = "the disk is full. Free some space and run again";
const DENIED = "permission is denied. Give this user the folder, or choose another";
const IN_THE_WAY = "a file stands where a folder belongs, or the reverse. Move it away, or choose another folder";
const NO_LINKS = "its file system has no hard links, which make writes atomic. Choose a local or NFS folder, or S3";

const CAUSES: Record<string, string> = {
  ENOSPC: FULL,
  EDQUOT: FULL,
  EFBIG: "a file is larger than this process may write. Raise the file size limit, or lower --batch-size",
  EACCES: DENIED,
  EPERM: DENIED,
  EROFS: "its file system is read-only. Mount a writable volume there, or choose another folder",
  EEXIST: IN_THE_WAY,
  ENOTDIR: IN_THE_WAY,
  EISDIR: IN_THE_WAY,
  ENOENT: "a folder on the way is missing and cannot be made. Check the path, and any symbolic link in it",
  EXDEV: "it spans two file systems. Mount the whole folder, not one inside it",
  EMFILE: "too many files are open. Raise the limit (ulimit -n), or lower --concurrency",
};
// What FAT, SMB and bucket mounts answer to link().
const LINK_REFUSALS = new Set(["EPERM", "ENOTSUP", "EOPNOTSUPP", "ENOSYS", "EMLINK"]);

/** Turns a system error into one with a cause and a remedy. Any other error is passed on as it is. */
export function explain(error: unknown, folder: string, Failure: Failure): unknown {
  const code = errorCode(error);
  if (code === undefined || !(error instanceof Error) || !("syscall" in error)) return error;
  const cause = error.syscall === "link" && LINK_REFUSALS.has(code) ? NO_LINKS : CAUSES[code];
  const path = "dest" in error ? error.dest : "path" in error ? error.path : folder;
  return new Failure(
    `Cannot use ${folder}: ${cause ?? "the file system failed. Check the disk and run again"} (${code} at ${path}).`,
  );
}

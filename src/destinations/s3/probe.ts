import { createHash } from "node:crypto";
import { UsageError } from "../../errors.js";
import type { BucketClient } from "./bucket.js";
import { NEEDS_CONDITIONS } from "./errors.js";

const TEXT = "breachpipe tests conditional writes on this object. It is safe to delete.\n";
const ABSENT = ".absent";
const WRONG_ETAG = `"${"0".repeat(32)}"`;

/** The object stays, so that an archive needs no right to delete. Another KMS key names another, to be tried anew. */
function probeName({ kmsKeyId }: BucketClient): string {
  return kmsKeyId ? `.check-${createHash("sha256").update(kmsKeyId).digest("hex").slice(0, 8)}` : ".check";
}

function unfit({ name }: BucketClient, verb: "ignores" | "refuses", header: string): UsageError {
  return new UsageError(`${name} ${verb} conditional writes (${header}), ${NEEDS_CONDITIONS}.`);
}

/** Proves that a folder can be listed, and that a missing key in it is a 404: with too few rights it is a 403. */
export async function probeListing(bucket: BucketClient, folder: string, signal?: AbortSignal): Promise<void> {
  await bucket.list(folder, signal, 1).next();
  await bucket.has(folder + ABSENT, signal);
}

/** Proves that objects in this folder can be created and read, and not created twice. Gives the probe's ETag. */
export async function probeCreation(bucket: BucketClient, folder: string, signal?: AbortSignal): Promise<string> {
  const path = folder + probeName(bucket);
  const create = (): Promise<string | undefined> => bucket.put(path, TEXT, undefined, signal);
  if ((await create()) && (await create())) throw unfit(bucket, "ignores", "If-None-Match");
  const stored = await bucket.get(path, signal);
  if (!stored) throw unfit(bucket, "refuses", "If-None-Match");
  return stored.etag;
}

/** Proves that the probe is replaced at its ETag and at no other, and that deleting is allowed. */
export async function probeReplacement(bucket: BucketClient, etag: string): Promise<void> {
  const path = probeName(bucket);
  if (await bucket.put(path, TEXT, WRONG_ETAG)) throw unfit(bucket, "ignores", "If-Match");
  // Under KMS each write has a new ETag, so another run's probe may have come between.
  if (!(await bucket.put(path, TEXT, etag)) && (await bucket.get(path))?.etag === etag) {
    throw unfit(bucket, "refuses", "If-Match");
  }
  await bucket.delete(ABSENT);
}

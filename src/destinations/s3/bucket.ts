import { createHash } from "node:crypto";
import {
  DeleteObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
  ListObjectVersionsCommand,
  PutObjectCommand,
  type PutObjectCommandInput,
} from "@aws-sdk/client-s3";
import pLimit from "p-limit";
import { BreachpipeError, type Failure, UsageError } from "../../errors.js";
import { codeOf, statusOf } from "../aws.js";
import type { Connection } from "../connection.js";
import { Client } from "./client.js";
import type { S3Location } from "./index.js";

type Condition = Pick<PutObjectCommandInput, "IfMatch" | "IfNoneMatch">;

/** A version of an object, or a delete marker. */
interface Version {
  path: string;
  id: string;
  /** True for what a reader gets, and so never for a delete marker. */
  isCurrent?: boolean;
  isMarker: boolean;
}

export const IF_NEW: Condition = { IfNoneMatch: "*" };

const CONTENT_TYPES: Record<string, string> = {
  gz: "application/gzip",
  ndjson: "application/x-ndjson",
  json: "application/json",
};
const DELETIONS_AT_ONCE = 8;

/** Gives undefined in place of the errors that are an answer. */
function unless(isAnswer: (error: unknown) => boolean): (error: unknown) => undefined {
  return (error) => {
    if (!isAnswer(error)) throw error;
  };
}

// Any other 404 is a missing bucket or a wrong endpoint, which must not pass for an empty state.
const isGone = (error: unknown): boolean => /^NoSuch(Key|Version)$/.test(codeOf(error));

function encryptionOf({ s3KmsKeyId, s3Encryption }: Connection): Partial<PutObjectCommandInput> {
  if (s3KmsKeyId && s3Encryption) throw new UsageError("Pass --s3-kms-key-id or --s3-encryption, but not both.");
  if (s3KmsKeyId) return { ServerSideEncryption: "aws:kms", SSEKMSKeyId: s3KmsKeyId };
  return s3Encryption ? { ServerSideEncryption: "AES256" } : {};
}

// Not named Bucket: TypeScript 7.1 then emits the SDK's `Bucket:` keys in this class as `_a:`.
/** The objects under one prefix. Paths are relative to it. */
export class BucketClient {
  readonly name: string;
  readonly encryption: Partial<PutObjectCommandInput>;
  readonly #client: Client;

  constructor(
    private readonly location: S3Location,
    connection: Connection,
    private readonly Failure: Failure,
  ) {
    this.name = location.name;
    this.encryption = encryptionOf(connection);
    this.#client = new Client(location, connection, Failure);
  }

  /** Undefined when the condition fails. */
  async put(
    path: string,
    body: string | Buffer,
    condition: Condition,
    abortSignal?: AbortSignal,
  ): Promise<{ etag: string; isVersioned: boolean } | undefined> {
    const input: PutObjectCommandInput = {
      ...this.#address(path),
      ...condition,
      ...this.encryption,
      Body: body,
      ContentType: CONTENT_TYPES[path.slice(path.lastIndexOf(".") + 1)],
      // A bucket with Object Lock demands a checksum, and only AWS itself is sent the SDK's.
      ...(this.#client.hasCustomEndpoint && { ContentMD5: createHash("md5").update(body).digest("base64") }),
    };
    // AWS answers If-Match on a missing key with 404.
    const failed = unless((error) => Object.keys(condition).length > 0 && (statusOf(error) === 412 || isGone(error)));
    const reply = await this.#client.send(
      "s3:PutObject",
      path,
      (sdk) => sdk.send(new PutObjectCommand(input), { abortSignal }).catch(failed),
      abortSignal,
    );
    return reply && { etag: this.#etagOf(reply), isVersioned: reply.VersionId !== undefined };
  }

  async get(path: string, abortSignal?: AbortSignal): Promise<{ bytes: Uint8Array; etag: string } | undefined> {
    const reply = await this.#client.send(
      "s3:GetObject",
      path,
      (sdk) => sdk.send(new GetObjectCommand(this.#address(path)), { abortSignal }).catch(unless(isGone)),
      abortSignal,
    );
    return reply?.Body && { bytes: await reply.Body.transformToByteArray(), etag: this.#etagOf(reply) };
  }

  /** Undefined when there is no such object. */
  head(path: string, abortSignal?: AbortSignal): Promise<{ VersionId?: string } | undefined> {
    const missing = unless((error) => statusOf(error) === 404);
    return this.#client.send(
      "s3:GetObject",
      path,
      (sdk) => sdk.send(new HeadObjectCommand(this.#address(path)), { abortSignal }).catch(missing),
      abortSignal,
    );
  }

  /** Deletes an object, or one version of it. True when that only hid it behind a delete marker. */
  async delete(path: string, VersionId?: string, abortSignal?: AbortSignal): Promise<boolean> {
    const input = { ...this.#address(path), VersionId };
    const reply = await this.#client.send(
      VersionId ? "s3:DeleteObjectVersion" : "s3:DeleteObject",
      path,
      (sdk) => sdk.send(new DeleteObjectCommand(input), { abortSignal }).catch(unless(isGone)),
      abortSignal,
    );
    return reply?.DeleteMarker === true;
  }

  async *list(folder: string, abortSignal?: AbortSignal, MaxKeys?: number): AsyncGenerator<string> {
    const { bucket, prefix } = this.location;
    for (let token: string | undefined; ; ) {
      const input = { Bucket: bucket, Prefix: prefix + folder, ContinuationToken: token, MaxKeys };
      const page = await this.#client.send(
        "s3:ListBucket",
        folder,
        (sdk) => sdk.send(new ListObjectsV2Command(input), { abortSignal }),
        abortSignal,
      );
      for (const { Key } of page.Contents ?? []) if (Key) yield Key.slice(prefix.length);
      if (!page.IsTruncated) return;
      token = this.#advance(token, page.NextContinuationToken);
    }
  }

  /** Removes all but the current version of an object, or of every object under a folder. */
  async purge(target: string, signal?: AbortSignal): Promise<void> {
    const isFolder = target === "" || target.endsWith("/");
    let older: Version[] = [];
    for await (const { versions, openPath } of this.#versionPages(target, signal)) {
      older = older.concat(versions.filter(({ path, isCurrent }) => !isCurrent && (isFolder || path === target)));
      // The next page continues from a version of the last object, so that object's versions must stay until then.
      const listed = older.filter(({ path }) => path !== openPath);
      older = older.filter(({ path }) => path === openPath);
      await this.#deleteVersions(listed, signal);
    }
  }

  /** Deletes an object with all its versions. The current one goes last, so that a killed run finds it again. */
  async remove(path: string, signal?: AbortSignal): Promise<void> {
    await this.purge(path, signal);
    const current = await this.head(path, signal);
    if (!current) return;
    if (current.VersionId) await this.#deleteVersions([{ path, id: current.VersionId, isMarker: false }], signal);
    // An object from before versioning was turned on may show no version, and deleting it then only hides it.
    else if (await this.delete(path, undefined, signal)) await this.purge(path, signal);
  }

  close(): Promise<void> {
    return this.#client.close();
  }

  /** `openPath` is the object whose versions may go on in the next page. */
  async *#versionPages(
    start: string,
    abortSignal?: AbortSignal,
  ): AsyncGenerator<{ versions: Version[]; openPath?: string }> {
    const { bucket, prefix } = this.location;
    for (let KeyMarker: string | undefined, VersionIdMarker: string | undefined; ; ) {
      const input = { Bucket: bucket, Prefix: prefix + start, KeyMarker, VersionIdMarker };
      const page = await this.#client.send(
        "s3:ListBucketVersions",
        start,
        // A store that does not know the call keeps no versions.
        (sdk) =>
          sdk.send(new ListObjectVersionsCommand(input), { abortSignal }).catch(unless((e) => statusOf(e) === 501)),
        abortSignal,
      );
      if (!page) return;
      const versions = [page.Versions, page.DeleteMarkers].flatMap((listed = []) =>
        listed.map(({ Key = "", VersionId = "null", IsLatest }): Version => {
          const isMarker = listed === page.DeleteMarkers;
          return {
            path: Key.slice(prefix.length),
            id: VersionId,
            isMarker,
            isCurrent: IsLatest !== false && !isMarker,
          };
        }),
      );
      if (!page.IsTruncated) return yield { versions };
      // Not the marker, to which MinIO adds a note of its own. S3 orders keys by their bytes.
      const paths = versions.map(({ path }) => Buffer.from(path)).sort(Buffer.compare);
      yield { versions, openPath: paths.at(-1)?.toString() };
      this.#advance(
        `${KeyMarker} ${VersionIdMarker}`,
        page.NextKeyMarker && `${page.NextKeyMarker} ${page.NextVersionIdMarker}`,
      );
      [KeyMarker, VersionIdMarker] = [page.NextKeyMarker, page.NextVersionIdMarker];
    }
  }

  /** Markers go last, or the version behind one would become current again. */
  async #deleteVersions(versions: Version[], signal?: AbortSignal): Promise<void> {
    const limit = pLimit(DELETIONS_AT_ONCE);
    for (const markers of [false, true]) {
      const due = versions.filter(({ isMarker }) => isMarker === markers);
      const outcomes = await Promise.allSettled(due.map(({ path, id }) => limit(() => this.delete(path, id, signal))));
      signal?.throwIfAborted();
      const remaining = due.filter((_, index) => outcomes[index]?.status === "rejected");
      const cause: unknown = outcomes.find((outcome) => outcome.status === "rejected")?.reason;
      if (cause instanceof BreachpipeError) {
        cause.message =
          `${remaining.length} ${remaining.length === 1 ? "version remains" : "versions remain"} in ` +
          `${this.name}, such as ${remaining[0]?.path}. Object Lock keeps a version until its retention ends. ${cause.message}`;
      }
      if (cause) throw cause;
    }
  }

  #advance(from: string | undefined, next: string | undefined): string {
    if (next && next !== from) return next;
    throw new this.Failure(`The listing of ${this.name} does not advance. The store must support listing in pages.`);
  }

  #address(path: string): { Bucket: string; Key: string } {
    return { Bucket: this.location.bucket, Key: this.location.prefix + path };
  }

  #etagOf({ ETag }: { ETag?: string }): string {
    if (ETag) return ETag;
    throw new this.Failure(`${this.name} answered without an ETag. Check that AWS_ENDPOINT_URL_S3 names an S3 API.`);
  }
}

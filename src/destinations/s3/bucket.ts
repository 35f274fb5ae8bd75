import {
  DeleteObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
  type ListObjectsV2CommandOutput,
  PutObjectCommand,
  type PutObjectCommandInput,
  type S3Client,
} from "@aws-sdk/client-s3";
import { type Failure, UsageError } from "../../errors.js";
import { backoffMs } from "../../runtime.js";
import type { Connection } from "../connection.js";
import type { S3Location } from "../location.js";
import { createClient } from "./client.js";
import { type Attempt, codeOf, explain, statusOf } from "./errors.js";

interface S3Object {
  bytes: Uint8Array;
  etag: string;
}

const CONTENT_TYPES: Record<string, string> = {
  gz: "application/gzip",
  ndjson: "application/x-ndjson",
  json: "application/json",
};

/** Gives undefined in place of the errors that are an answer. */
function unless(isAnswer: (error: unknown) => boolean): (error: unknown) => undefined {
  return (error) => {
    if (!isAnswer(error)) throw error;
  };
}

// Any other 404 is a missing bucket or a wrong endpoint, which must not pass for an empty state.
const isNoSuchKey = (error: unknown): boolean => codeOf(error) === "NoSuchKey";

// Not named Bucket: TypeScript 7.1 then emits the SDK's `Bucket:` keys in this class as `_a:`.
/** The objects under one prefix, with conditional writes only, and with errors that a user can act on. */
export class BucketClient {
  readonly name: string;
  readonly kmsKeyId: string | undefined;
  readonly #location: S3Location;
  readonly #connection: Connection;
  readonly #Failure: Failure;
  readonly #client: S3Client;

  constructor(location: S3Location, connection: Connection, Failure: Failure) {
    this.name = location.name;
    this.kmsKeyId = connection.s3KmsKeyId;
    this.#location = location;
    this.#connection = connection;
    this.#Failure = Failure;
    this.#client = createClient(connection);
  }

  /** Replaces the object with this ETag, or creates it when there is none. Undefined when the condition fails. */
  put(path: string, body: string | Buffer, etag?: string, abortSignal?: AbortSignal): Promise<string | undefined> {
    const input: PutObjectCommandInput = {
      ...this.#address(path),
      Body: body,
      ContentType: CONTENT_TYPES[path.slice(path.lastIndexOf(".") + 1)],
      ...(etag === undefined ? { IfNoneMatch: "*" } : { IfMatch: etag }),
      ...(this.kmsKeyId && { ServerSideEncryption: "aws:kms", SSEKMSKeyId: this.kmsKeyId }),
    };
    const { clock, random, retries } = this.#connection;
    return this.#request("s3:PutObject", path, abortSignal, async () => {
      for (let attempt = 0; ; attempt++) {
        try {
          return this.#etagOf(await this.#client.send(new PutObjectCommand(input), { abortSignal }));
        } catch (error) {
          // AWS answers If-Match on a missing key with 404.
          if (statusOf(error) === 412 || isNoSuchKey(error)) return undefined;
          // 409 is a concurrent write whose outcome is open. The SDK does not retry it.
          if (statusOf(error) !== 409 || attempt >= retries) throw error;
          await clock.sleep(backoffMs(attempt, random), abortSignal);
        }
      }
    });
  }

  get(path: string, abortSignal?: AbortSignal): Promise<S3Object | undefined> {
    return this.#request("s3:GetObject", path, abortSignal, async () => {
      const command = new GetObjectCommand(this.#address(path));
      const reply = await this.#client.send(command, { abortSignal }).catch(unless(isNoSuchKey));
      return reply?.Body && { bytes: await reply.Body.transformToByteArray(), etag: this.#etagOf(reply) };
    });
  }

  has(path: string, abortSignal?: AbortSignal): Promise<boolean> {
    return this.#request("s3:GetObject", path, abortSignal, async () => {
      const sent = this.#client.send(new HeadObjectCommand(this.#address(path)), { abortSignal });
      return (await sent.catch(unless((error) => statusOf(error) === 404))) !== undefined;
    });
  }

  delete(path: string): Promise<void> {
    return this.#request("s3:DeleteObject", path, undefined, async () => {
      await this.#client.send(new DeleteObjectCommand(this.#address(path))).catch(unless(isNoSuchKey));
    });
  }

  async *list(folder: string, abortSignal?: AbortSignal, pageSize?: number): AsyncGenerator<string> {
    const { bucket, prefix } = this.#location;
    let token: string | undefined;
    do {
      const input = { Bucket: bucket, Prefix: prefix + folder, ContinuationToken: token, MaxKeys: pageSize };
      const page: ListObjectsV2CommandOutput = await this.#request("s3:ListBucket", folder, abortSignal, () =>
        this.#client.send(new ListObjectsV2Command(input), { abortSignal }),
      );
      for (const { Key } of page.Contents ?? []) if (Key) yield Key.slice(prefix.length);
      const next = page.NextContinuationToken;
      if (page.IsTruncated && (!next || next === token)) {
        throw new this.#Failure(`The listing of ${this.name} does not advance. The store must support ListObjectsV2.`);
      }
      token = page.IsTruncated ? next : undefined;
    } while (token);
  }

  close(): void {
    this.#client.destroy();
  }

  #address(path: string): { Bucket: string; Key: string } {
    return { Bucket: this.#location.bucket, Key: this.#location.prefix + path };
  }

  #etagOf({ ETag }: { ETag?: string }): string {
    if (ETag) return ETag;
    throw new this.#Failure(`${this.name} answered without an ETag. Check that AWS_ENDPOINT_URL_S3 names an S3 API.`);
  }

  async #request<T>(
    action: Attempt["action"],
    path: string,
    signal: AbortSignal | undefined,
    send: () => Promise<T>,
  ): Promise<T> {
    await this.#client.config.region().catch(() => {
      throw new UsageError(`${this.name} needs a region. Set AWS_REGION, or AWS_ENDPOINT_URL_S3 for another store.`);
    });
    try {
      return await send();
    } catch (error) {
      signal?.throwIfAborted();
      const { bucket, prefix } = this.#location;
      throw explain(error, { action, where: `s3://${bucket}/${prefix}${path}` }, this.#Failure);
    }
  }
}

import { BreachpipeError, type Failure, UsageError } from "../../errors.js";
import { isObject } from "../../json.js";
import { networkFailure } from "../../net/errors.js";
import { MAX_OBJECT_BYTES } from "../encoding.js";
import { ReplyTooLargeError } from "./transport.js";

export interface Attempt {
  /** The IAM action that the request needs. */
  action: "s3:GetObject" | "s3:PutObject" | "s3:DeleteObject" | "s3:ListBucket";
  /** `s3://bucket/key` */
  where: string;
}

interface Diagnosis {
  text: string;
  /** Set when running again cannot help. */
  reason?: "configuration" | "credentials";
}

export const NEEDS_CONDITIONS =
  "so runs could overwrite each other there. Upgrade the store, or choose another location for --sink and --state";

const BY_CODE: (Diagnosis & { codes: RegExp })[] = [
  {
    codes: /^(InvalidAccessKeyId|SignatureDoesNotMatch|InvalidToken|InvalidTokenId|ExpiredToken)$/,
    text: "the credentials were refused. Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and any AWS_SESSION_TOKEN",
    reason: "credentials",
  },
  {
    codes: /^(CredentialsProviderError|TokenProviderError|InvalidIdentityToken\w*|ExpiredTokenException)$/,
    text: "no AWS credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or check the workload's role",
    reason: "credentials",
  },
  {
    codes: /^(NoSuchBucket|InvalidBucketName)$/,
    text: "there is no such bucket. Create it, or correct its name",
    reason: "configuration",
  },
  {
    codes: /^(PermanentRedirect|AuthorizationHeaderMalformed|IllegalLocationConstraintException|InvalidRegion)$/,
    text: "the bucket is in another region. Set AWS_REGION to its region",
    reason: "configuration",
  },
  {
    codes: /^kms[.:](?!.*(Throttling|Internal|Timeout))/i,
    text: "the KMS key cannot be used. Check --s3-kms-key-id, and that the key is enabled and in the bucket's region",
    reason: "configuration",
  },
  { codes: /^RequestTimeTooSkewed$/, text: "this machine's clock is wrong. Set it and run again" },
  { codes: /^InvalidObjectState$/, text: "the object is in cold storage. Restore it and run again" },
  { codes: /StorageFull|QuotaExceeded/, text: "the store is full. Free some space or raise the quota, and run again" },
];

/** The HTTP status, when there was a reply. */
export function statusOf(error: unknown): number | undefined {
  const status = isObject(error) && isObject(error.$metadata) ? error.$metadata.httpStatusCode : undefined;
  return typeof status === "number" ? status : undefined;
}

/** S3's error code. It comes from the reply, so only a plain word is let through. */
export function codeOf(error: unknown): string {
  return error instanceof Error && /^[\w.:]{1,64}$/.test(error.name) ? error.name : "Unknown";
}

function byStatus(status: number, { action }: Attempt): Diagnosis {
  const reason = "configuration";
  if (status === 401 || status === 403) {
    const rights = action === "s3:GetObject" ? `${action} and s3:ListBucket` : action;
    const text = `access was denied. Check the credentials, and grant ${rights} (with a KMS key, also kms:GenerateDataKey and kms:Decrypt)`;
    return { text, reason: "credentials" };
  }
  if (status === 407) return { text: "the proxy wants credentials. Check HTTPS_PROXY and NO_PROXY", reason };
  if (status === 501 && action === "s3:PutObject") {
    return { text: `the store refuses conditional writes (or --s3-kms-key-id, if given), ${NEEDS_CONDITIONS}`, reason };
  }
  if (status >= 500 || status === 408 || status === 409 || status === 429) {
    return { text: "the store is down or busy. Run again later" };
  }
  return { text: "the reply was unexpected. Check AWS_ENDPOINT_URL_S3, AWS_REGION and any --s3-kms-key-id" };
}

/** An error with the cause and the remedy. The SDK's own message quotes the reply, so it is never used. */
export function explain(error: unknown, attempt: Attempt, Failure: Failure): BreachpipeError {
  if (error instanceof BreachpipeError) return error;
  const start = `Cannot use ${attempt.where}`;
  if (error instanceof ReplyTooLargeError) {
    return new Failure(`${start}: it is over ${MAX_OBJECT_BYTES >> 20} MiB, so it is not ours. Move it away.`);
  }
  const code = codeOf(error);
  const status = statusOf(error);
  const found = BY_CODE.find(({ codes }) => codes.test(code)) ?? (status ? byStatus(status, attempt) : undefined);
  if (!found) return networkFailure(start, error, Failure);
  const message = `${start}: ${found.text} (${status ? `${status} ` : ""}${code}).`;
  return found.reason ? new UsageError(message, found.reason) : new Failure(message);
}

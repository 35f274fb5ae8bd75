import { S3Client, type S3ClientConfig } from "@aws-sdk/client-s3";
import { UsageError } from "../../errors.js";
import type { Connection } from "../connection.js";
import { Transport } from "./transport.js";

// A kept-alive connection may have been reset, which is no failure of the request that finds out.
const MIN_RETRIES = 2;

function variable(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

function customEndpoint(): string | undefined {
  const name = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"].find(variable);
  const endpoint = name && variable(name);
  if (!endpoint || (/^https?:\/\/[^@?#]+$/i.test(endpoint) && URL.canParse(endpoint))) return endpoint;
  throw new UsageError(
    `${name} is not a usable address. Write it as https://host:port, and put the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.`,
  );
}

function addressing(): S3ClientConfig {
  const region = variable("AWS_REGION") ?? variable("AWS_DEFAULT_REGION");
  const endpoint = customEndpoint();
  if (!endpoint) return { ...(region && { region }), followRegionRedirects: true };
  return {
    endpoint,
    region: region ?? "us-east-1",
    forcePathStyle: true,
    // Some compatible stores refuse the SDK's CRC32 header. The signature still covers the body.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
  };
}

export function createClient(connection: Connection): S3Client {
  // The notice concerns later releases of the SDK, and would break a log of JSON lines.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
  return new S3Client({
    ...addressing(),
    maxAttempts: Math.max(connection.retries, MIN_RETRIES) + 1,
    expectContinueHeader: false,
    requestHandler: new Transport(connection),
  });
}

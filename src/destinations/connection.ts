import type { Secret } from "../config/secret.js";
import type { Network } from "../net/network.js";
import type { Runtime } from "../runtime.js";

/** What sinks and state stores need beside their location. */
export interface Connection extends Runtime {
  network: Network;
  retries: number;
  requestTimeoutMs: number;
  s3KmsKeyId?: string;
  elasticApiKey?: Secret;
  elasticUser?: Secret;
  elasticPassword?: Secret;
  splunkToken?: Secret;
  /** Wait for indexer acknowledgement before a batch counts as delivered. */
  splunkAck?: boolean;
}

import { UsageError } from "../../errors.js";
import type { Connection } from "../connection.js";

const base64 = (text: string): string => Buffer.from(text).toString("base64");

/** The Authorization header, or undefined for a server without security. */
export function authorization({ elasticApiKey, elasticUser, elasticPassword }: Connection): string | undefined {
  if (elasticApiKey && (elasticUser || elasticPassword)) {
    throw new UsageError("Set BREACHPIPE_ELASTIC_API_KEY, or BREACHPIPE_ELASTIC_USER with its password, but not both.");
  }
  if (elasticApiKey) {
    const key = elasticApiKey.value();
    if (!/^[!-~]+$/.test(key)) {
      throw new UsageError("BREACHPIPE_ELASTIC_API_KEY is not an API key. Give it the key's `encoded` value alone.");
    }
    // Kibana also offers the key as id:secret, for Beats and Logstash.
    return `ApiKey ${key.includes(":") ? base64(key) : key}`;
  }
  if (elasticUser && elasticPassword) return `Basic ${base64(`${elasticUser.value()}:${elasticPassword.value()}`)}`;
  if (elasticUser || elasticPassword) {
    throw new UsageError("Set both BREACHPIPE_ELASTIC_USER and BREACHPIPE_ELASTIC_PASSWORD, or neither.");
  }
  return undefined;
}

export function reloadCredentials({ elasticApiKey, elasticUser, elasticPassword }: Connection): void {
  for (const secret of [elasticApiKey, elasticUser, elasticPassword]) secret?.reload();
}

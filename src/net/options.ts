import { connection, destination, type Option, type SettingsOf } from "../config/option.js";
import * as is from "../config/values.js";

// biome-ignore format: one row for each option
export const NETWORK_OPTIONS = {
  caFile: { ...connection, value: is.path, help: "PEM certificates to trust beside the default roots, for the API and every sink" },
  clientCertFile: { ...destination, value: is.path, help: "PEM certificate for sinks and states that ask for a client certificate" },
  clientKeyFile: { ...destination, value: is.path, help: "Its PEM private key, without a passphrase" },
  retries: { ...connection, value: is.integer(0, 100), default: "5", help: "Further attempts at a failed request. Waiting out the API's 429 uses none" },
  requestTimeout: { ...connection, value: is.duration("1ms", "1d"), default: "30s", help: "Time allowed for one request, up to the last byte of its reply" },
} as const satisfies Record<string, Option>;

export type NetworkSettings = SettingsOf<typeof NETWORK_OPTIONS>;

/** A row's default, parsed, for a client that is made without that option. */
export function defaultOf<Parsed>(row: { value: is.Value<Parsed>; default: string }): Parsed {
  return row.value.parser.parse(row.default);
}

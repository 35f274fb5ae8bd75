import { connection, type Option } from "../config/option.js";
import * as is from "../config/values.js";

// biome-ignore format: one row for each option
export const NETWORK_OPTIONS = {
  caFile: { ...connection, value: is.path, help: "PEM certificates to trust beside the default roots, for the API and every sink" },
  retries: { ...connection, value: is.integer(0, 100), default: "5", help: "Further attempts at a failed request. Waiting out a 429 uses none" },
  requestTimeout: { ...connection, value: is.duration("1ms", "1d"), default: "30s", help: "Time allowed for one request" },
} as const satisfies Record<string, Option>;

import { api, connection, type Option } from "../config/option.js";
import * as is from "../config/values.js";

export const TOKEN_VARIABLES = "BREACHPIPE_TOKEN or BREACHPIPE_API_KEY";
export const ADMIN_VARIABLES = "BREACHPIPE_ADMIN_USER and BREACHPIPE_ADMIN_PASSWORD";

// biome-ignore format: one row for each option
export const API_OPTIONS = {
  baseUrl: { ...connection, value: is.serviceUrl(TOKEN_VARIABLES), help: "The API's address. A trailing slash or /v3 is tolerated" },
  adminUrl: { ...connection, value: is.serviceUrl(ADMIN_VARIABLES), otherwise: "the base URL", help: "The address of the administrative API" },
  concurrency: { ...api, value: is.integer(1, 1024), default: "8", help: "API requests in flight" },
  rateLimit: { ...api, value: is.rate, otherwise: "from the API's headers", help: "Such as 10/s or 600/m. Shards divide it" },
  pageSize: { ...api, value: is.integer(1, 100_000), default: "100", help: "Rows to ask for in each page" },
  maxRequests: { ...api, value: is.orNone(is.integer(1)), default: "none", help: "Stop cleanly after this many API requests" },
  quotaReserve: { ...api, value: is.reserve, otherwise: "0 for sync, resolve and reopen, else 10%", help: "Requests, or a share of the quota, to leave untouched" },
} as const satisfies Record<string, Option>;

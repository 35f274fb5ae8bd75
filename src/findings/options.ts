import { content, type Option, protection } from "../config/option.js";
import * as is from "../config/values.js";

// biome-ignore format: one row for each option
export const DOCUMENT_OPTIONS = {
  secrets: { ...protection, value: is.choice(["mask", "hash", "keep"]), default: "mask", help: "What to do with stolen passwords and cookies. hash needs BREACHPIPE_HASH_KEY" },
  dropField: { ...protection, value: is.text("PATH"), repeatable: "commas", help: "Remove this dotted path from every document" },
  alertMaxAge: { ...content, value: is.duration(), default: "7d", help: "Older findings are never of kind alert" },
} as const satisfies Record<string, Option>;

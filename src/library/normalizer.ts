import * as findings from "../findings/normalizer.js";
import { fingerprint, readSummary } from "../findings/summary.js";
import { misuse, option, refuseUnknown } from "./arguments.js";
import { normalizers } from "./internals.js";
import type { FindingDocument, Normalizer, NormalizerOptions } from "./types.js";

/** Throws UsageError for `hash` without a key, and for a field that cannot be dropped. */
export function createNormalizer(options: NormalizerOptions = {}): Normalizer {
  const { secrets, hashKey, postText, ownDomains, passwordMinLength, dropFields, ...rest } = options;
  refuseUnknown(rest, "createNormalizer");
  const inner = findings.createNormalizer({
    secrets: option("secrets", secrets),
    // Trimmed as the variable is, so that a key read from a file gives the same hashes.
    hashKey: hashKey?.trim(),
    postText: option("postText", postText),
    ownDomains: option("ownDomain", ownDomains, "ownDomains"),
    passwordMinLength: option("passwordMinLength", passwordMinLength),
    dropFields: option("dropField", dropFields, "dropFields") ?? [],
    alertMaxAgeMs: option("alertMaxAge"),
  });
  const normalizer: Normalizer = {
    normalize(row, detail) {
      const summary = readSummary(row, row?.project_id);
      if (!summary) throw misuse("The summary has no valid id. Pass a row of client.events.");
      const now = Date.now();
      const stamp = { revision: 1, fingerprint: fingerprint(summary), observedAt: now, fetchedAt: now };
      return inner.normalize({ summary, detail, ...stamp }) as FindingDocument;
    },
  };
  return normalizers.attach(normalizer, inner);
}

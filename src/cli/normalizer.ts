import { readSecret } from "../config/credentials.js";
import type { Normalizer } from "../findings/normalizer.js";
import type { Context } from "./context.js";

export async function openNormalizer({ settings, env, runtime }: Context): Promise<Normalizer> {
  const { secrets, postText, ownDomain, passwordMinLength, dropField = [], alertMaxAge } = settings;
  const hashKey = secrets === "hash" ? readSecret(env, "hashKey")?.value() : undefined;
  const { createNormalizer } = await import("../findings/normalizer.js");
  const normalizer = createNormalizer({
    secrets,
    hashKey,
    postText,
    ownDomains: ownDomain,
    passwordMinLength,
    dropFields: dropField,
    alertMaxAgeMs: alertMaxAge,
  });
  if (secrets === "keep") {
    runtime.log.warn({}, "With --secrets keep, stolen passwords and cookies are written out in the clear.");
  }
  return normalizer;
}

import type { JsonObject } from "../../json.js";
import { sensitivityOf, snakeCase } from "../secrets/names.js";
import { labelled, labelledRecord, plain, type Treatment, text } from "../secrets/treatments.js";
import { isFilled, listOf, lower, objectOf, objectsOf } from "../values.js";
import { type Credential, credentialsOf, type Family, phrase, relateUser } from "./family.js";

const USER_KEYS = new Set(["email", "email_address", "username", "user_name"]);
// Keys are free text, so a list of the secret ones could never be complete.
const HARMLESS_KEYS = new Set([
  ...USER_KEYS,
  "name",
  "first_name",
  "last_name",
  "full_name",
  "nickname",
  "domain",
  "company",
  "company_name",
  "job_title",
  "country",
  "country_code",
  "city",
  "language",
]);

const PASSWORD_WORD = /passw|(?:^|_)(?:pwd?|pass|passphrase)\d?(?:_|$)/;
const HASH_WORD = /hash|crypt|md5|sha_?\d|ntlm|argon|pbkdf/;
const PASSWORD_ALONE = /^(?:(?:plain|clear)_?(?:text)?|(?:(?:hash(?:e[sd])?|[bs]crypt|md5|sha_?\d+|ntlm|nt)_?)+)$/;
/** With one of the words above, these describe a password and give none of it away. */
const DESCRIPTION =
  /^(?:has|is)_|(?:^|_)(?:type|algo(?:rithm)?|method|format|scheme|len(?:gth)?|strength|count|at|date|changed|updated)$/;
const OTHER_SECRET = /hint|salt|token|reset|question|answer/;
const MAYBE_PASSWORD = /cred|secret|hash|crypt/;

const keyOf = (label: unknown): string => (typeof label === "string" ? snakeCase(label) : "");
const describesPassword = (key: string): boolean =>
  DESCRIPTION.test(key) && (PASSWORD_WORD.test(key) || HASH_WORD.test(key));
const isPassword = (key: string): boolean =>
  PASSWORD_ALONE.test(key) || (PASSWORD_WORD.test(key) && !DESCRIPTION.test(key) && !OTHER_SECRET.test(key));

function treatmentOf(label: unknown): Treatment {
  const key = keyOf(label);
  return HARMLESS_KEYS.has(key) || describesPassword(key) ? text : labelled(label);
}

function dataKeys(detail: JsonObject): string[] {
  return listOf(detail.data_keys).flatMap((keys) => (typeof keys === "string" ? keys.split(",") : []));
}

function valuesOf(detail: JsonObject, matches: (key: string) => boolean): unknown[] {
  return objectsOf(detail.data_points).flatMap((point) => (matches(keyOf(point.data_key)) ? listOf(point.values) : []));
}

function credentials(detail: JsonObject, asset: JsonObject): Credential[] {
  const points = objectsOf(detail.data_points).filter((point) => isPassword(keyOf(point.data_key)));
  if (points.length === 0) return [];
  const account =
    asset.type === "EMAIL" ? asset.value : (valuesOf(detail, (key) => USER_KEYS.has(key))[0] ?? asset.value);
  const hashes = new Set(points.flatMap((point) => (HASH_WORD.test(keyOf(point.data_key)) ? point.values : [])));
  const all = credentialsOf(
    account,
    points.flatMap((point) => point.values),
    true,
  );
  return all.map((credential) => ({ ...credential, isHash: hashes.has(credential.password) }));
}

/** A breach can name passwords without giving them, or give them under a key that we cannot read. */
function hasNoPassword(detail: JsonObject): boolean {
  if (!Array.isArray(detail.data_points)) return false;
  const given = detail.data_points.map((point) => keyOf(objectOf(point).data_key));
  const isDoubtful = (key: string): boolean => !isPassword(key) && MAYBE_PASSWORD.test(key) && !describesPassword(key);
  const isMissing = (key: string): boolean => isPassword(key) && !given.includes(key);
  const named = dataKeys(detail).map(keyOf);
  return !given.includes("") && !given.some(isDoubtful) && !named.some((key) => isDoubtful(key) || isMissing(key));
}

export const dataBreach: Family = {
  category: ["iam"],
  types: ["user", "info"],
  alerts: () => true,
  shape: {
    official_breach_date: plain,
    data_keys: text,
    description: text,
    data_breach_type: plain,
    data_points: labelledRecord("data_key", "values", {}, treatmentOf),
  },
  startField: "official_breach_date",
  credentials,
  staffCount: "password_count",
  exposure: (detail, { length }) => ({
    password_count: length > 0 || hasNoPassword(detail) ? length : undefined,
    // Cards go by too many names for their absence to be known.
    card_count: valuesOf(detail, (key) => sensitivityOf(key) === "card").filter(isFilled).length || undefined,
  }),
  subject(detail, asset) {
    const given = objectsOf(detail.data_points).map((point) => point.data_key);
    const keys = [...new Set([...dataKeys(detail), ...given].flatMap((key) => lower(key) ?? []))];
    // A long message is cut, so the secrets go first.
    const taken = new Set([...keys.filter((key) => !HARMLESS_KEYS.has(key)), ...keys]);
    return phrase(["", asset], [", exposing ", [...taken].join(", ")]);
  },
  map(detail, draft) {
    draft.set("event.reason", detail.description);
    for (const user of valuesOf(detail, (key) => USER_KEYS.has(key))) relateUser(user, draft);
    draft.set("nordstellar.breach.type", detail.data_breach_type);
    draft.add("nordstellar.breach.data_keys", dataKeys(detail));
  },
};

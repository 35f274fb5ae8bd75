import { isObject } from "../json.js";

export const ERASED = "[ERASED]";

const MAX_LOCAL_LENGTH = 64;
const MAX_DOMAIN_LENGTH = 255;
// Addresses are also written escaped, as in a URL, in markup or in JSON inside a string, and defanged.
const AT = /@|%(?:25)*40|&#0*64;|&#x0*40;|\\u0040|\[(?:at|@)\]/gi;
const ESCAPED_PUNCTUATION = /%(?:25)*(2[bde]|5f)|\[\.\]/gi;
const LOCAL_PART = /(?:[\p{L}\p{N}._%+'\\-]|\[\.\])+$/u;
const DOMAIN = /^(?:[\p{L}\p{N}.-]|\[\.\]|%(?:25)*2[de])+/iu;
/** Where an address may begin inside what looks like its local part: after a quote, an escape, or another script. */
const MAY_BEGIN = /'|%(?:25)*[\dA-Fa-f]{2}|\\(?=.)|(?<=\\)(?:[nrt]|u[\dA-Fa-f]{4})|\.{2,}|\P{ASCII}(?=\p{ASCII})/gu;
/** Where it may end inside what looks like its domain: before a full stop, a dash, a file's ending or another script. */
const MAY_END = /$|[.-]+$|\.{2,}|-(?=[^.]*$)|\.(?:txt|json|csv|log|pst|ost)\b|(?<=\p{ASCII})\P{ASCII}/gu;

const unescaped = (text: string): string =>
  text
    .replace(ESCAPED_PUNCTUATION, (_, code?: string) => (code ? String.fromCharCode(Number.parseInt(code, 16)) : "."))
    .toLowerCase();

/** In lower case, or undefined for what is no e-mail address that we could find again. */
export function readAddress(text: string): string | undefined {
  const address = text
    .trim()
    .replace(/^mailto:|^<|>$/gi, "")
    .toLowerCase();
  return address.length <= 254 && /^[\p{L}\p{N}._%+'-]{1,64}@[\p{L}\p{N}-]+(\.[\p{L}\p{N}-]+)+$/u.test(address)
    ? address
    : undefined;
}

/** Tells whether a lower-case address is one of those that are looked for. */
export type IsWanted = (address: string) => boolean;

/** Where the wanted addresses stand in a text, in any letter case. A longer address that holds one is another address. */
export function* findAddresses(
  text: string,
  isWanted: IsWanted,
): Generator<{ address: string; start: number; end: number }> {
  for (const { index, 0: sign } of text.matchAll(AT)) {
    const after = index + sign.length;
    const local = LOCAL_PART.exec(lastWord(text, index))?.[0];
    const domain = local && DOMAIN.exec(text.slice(after, after + MAX_DOMAIN_LENGTH))?.[0];
    if (!local || !domain) continue;
    const starts = [0, ...[...local.matchAll(MAY_BEGIN)].map((match) => match.index + match[0].length)];
    const locals = starts.map((start) => local.slice(start)).flatMap((rest) => [rest, rest.replace(/^[._%+'-]+/, "")]);
    // In a query, a plus is a space.
    if (sign.startsWith("%")) locals.push(local.slice(local.lastIndexOf("+") + 1));
    const domains = [...domain.matchAll(MAY_END)].map((match) => domain.slice(0, match.index));
    const pairs = [...new Set(locals)].flatMap((left) => domains.map((right) => [left, right] as const));
    const found = pairs.find((pair) => isWanted(unescaped(pair.join("@"))));
    if (found)
      yield { address: unescaped(found.join("@")), start: index - found[0].length, end: after + found[1].length };
  }
}

/** What stands before `end`, back to a space or a double quote. It keeps the search for the local part short. */
function lastWord(text: string, end: number): string {
  const before = text.slice(Math.max(0, end - MAX_LOCAL_LENGTH - 1), end);
  return before.slice(Math.max(before.lastIndexOf(" "), before.lastIndexOf('"')) + 1);
}

/** Whether a line of JSON holds a wanted address. It does not parse the line. */
export function mentions(json: string, isWanted: IsWanted): boolean {
  return !findAddresses(
    json.replace(/\\(u[\da-f]{4}|.)/g, (_, escaped) => (escaped === "\\" ? escaped : " ")),
    isWanted,
  ).next().done;
}

/** A copy of a JSON value with the wanted addresses replaced, in its keys too. */
export function eraseAddresses<Value>(value: Value, isWanted: IsWanted): Value {
  if (Array.isArray(value)) return value.map((item) => eraseAddresses(item, isWanted)) as Value;
  if (isObject(value)) return Object.fromEntries(eraseAddresses(Object.entries(value), isWanted)) as Value;
  if (typeof value !== "string") return value;
  let [result, done] = ["", 0];
  for (const { start, end } of findAddresses(value, isWanted)) {
    result += value.slice(done, Math.max(done, start)) + ERASED;
    done = end;
  }
  return (result + value.slice(done)) as Value;
}

// Frozen. Version 1.0 masked an asset with these patterns before it took the fingerprint, and every ledger holds those
// fingerprints. The result is only ever hashed: nothing here protects a secret, and any change delivers findings again.
import { isCardNumber } from "./secrets/cards.js";
import { settle } from "./secrets/scrub.js";
import { ipOf, REDACTED, splitUrl } from "./values.js";

const pattern = (...parts: string[]): RegExp => new RegExp(parts.join(""), "gim");
const { raw } = String;

const SUSPECT = /[:=|;]|eyJ|-----|\d{4}|bearer /i;
const PRIVATE_KEY = /-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[\s\S]*?(?:-----END [A-Z\d ]{0,50}-----|$)/g;
const JWT = /(?<![\w-])eyJ[\w-]{4}[\w-]*\.[\w-]+\.[\w.-]*/g;
const BEARER = /\b(bearer )(?=[a-z]{0,40}[\d_.-][\w.-])[\w.~+/=-]{12}[\w.~+/=-]*/gi;
const USER_INFO = /:\/\/[^\s/?#]*@/g;
const URL_IN_TEXT = /\b[a-z][a-z\d+.-]{0,30}:\/\/[^\s"<>]*[^\s"<>.,;:!?)']/gi;

const MARKUP = raw`(?:\*{1,2}|__|\x60|<\/\w{1,6}>|\[\/\w{1,6}\])`;
const DOMAIN = raw`[\w\u00c0-\u1fff-]{1,63}(?:\.[\w\u00c0-\u1fff-]{1,63}){1,8}`;
const ORIGIN = raw`[a-z]{2,12}:\/\/(?:[\w=-]{1,200}@)?(?:${DOMAIN}|[\w-]{1,63}(?=\/|:\d))`;
const SITE = raw`(?:${ORIGIN}|${DOMAIN})(?::\d{1,5})?(?:\/[^\s:|"'(<]{0,500})?`;
const SITE_START = raw`(?:(?<![\w.@/:\u00c0-\u1fff-])|\b(?=[a-z]{2,12}:\/\/))`;
const SPACE = raw` (?<=:\/\/\S{1,500} )(?![^\s:]{0,254}:(?:\d{1,5}(?![^\s,.])|[\da-f]{0,4}:))`;
const USER = raw`(?!\d{1,4}:\d{1,3}(?!\d))(?:[a-z][\w-]{0,30}\/)?[^\s:|/]{1,254}`;
const SITE_LOGIN = raw`${SITE}(?:(?:[:|]|${SPACE})${USER}[:|]|::(?<=:\/\/\S{1,500}))(?!\/\/|${MARKUP} )`;
const EMAIL_LOGIN = raw`@${DOMAIN}(?::| : |[;|](?![\w.+-]{1,64}@[\w-]{1,63}\.))`;

const LABEL = [
  "(?:pass(?:word|wd|phrase|code)s?|pwd|пароль|(?:api|access|secret|private)[_ -]?key|session_?id",
  "|(?<![a-z])(?:pass|secret|cv[vc]2?)|token",
  "|(?<![a-z.])pw)",
].join("");
const PROSE = raw`:${MARKUP}? (?:an?|the|it|is|we|you|your|they|this|that|please|use|do|never|always|see|how|what|why|if|no|not) `;
const ASSIGNMENT = raw`${LABEL}${MARKUP}?(?!${PROSE})(?:\\?["'])?[ \t]{0,8}(?:=>|[=:])(?:${MARKUP} |(?!${MARKUP} ))[ \t]{0,8}`;

const TAILS = [
  pattern(raw`^([ \t]{0,8}(?:${SITE_LOGIN}|[\w.+-]{1,64}${EMAIL_LOGIN}|${LABEL}(?!${PROSE}): {1,8}))\S.*`),
  pattern(raw`${SITE_START}(${SITE_LOGIN})\S+`),
  pattern(raw`\b((?:authorization|cookie): {0,8})(?=(?:basic|bearer|digest|ntlm) |[\w.-]{1,64}=).*`),
];
const TAILS_OUTSIDE_URLS = [
  pattern(raw`(?<=[^\s\]])(${EMAIL_LOGIN})\S+`),
  pattern(raw`(${ASSIGNMENT})(?!\[REDACTED\](?:[&#,})\s]|$))(?:"[^"\n]{1,200}"|'[^'\n]{1,200}'|(?!""|''|&\w+=)\S+)`),
];

const NUMBER = raw`\d{13,19}|\d{4}[ .-]\d{4}[ .-]\d{4}[ .-]\d{4}|\d{4}[ -]\d{6}[ -]\d{4,5}`;
const TAIL = raw`(?: ?[|:;,/ ] ?\d\d?[|:/ ]?\d{2,4})? ?[|:;,/ ] ?\d{3,4}(?![ .-]?\d)`;
const CARD = new RegExp(raw`(?<![\w+]|\d\.|[\da-f]{4}-)(${NUMBER})(?!\w|-[\da-f]{4})(?:${TAIL})?`, "gi");

const PARAMETER = /^([\w.%[\]-]{1,40})=(?!=)(.?)/s;
const HOST_AND_PORT = /^(\[[\da-f:.]*\]|[^:]*)(?::\d{0,5}(?![^\s,)\]'])|$)/i;

function cleanParameter(parameter: string): string {
  const [, name, value] = PARAMETER.exec(parameter) ?? [];
  if (name === undefined) return parameter && REDACTED;
  return `${name}=${value && REDACTED}`;
}

function cleanUrl(url: string): string {
  if (!/[@?#]|:(?!\/\/)/.test(url)) return url;
  const { scheme, authority, path } = splitUrl(url);
  const prefix = scheme ? `${scheme}://` : "";
  const host = authority.slice(authority.lastIndexOf("@") + 1);
  const start = prefix + (host === authority ? "" : `${REDACTED}@`);
  if (!HOST_AND_PORT.test(host) && !ipOf(host)) return `${start}${host.slice(0, host.indexOf(":"))}:${REDACTED}`;
  const rest = url.slice(prefix.length + authority.length + path.length);
  const [, query, fragment] = /^(?:\?([^#]*))?(?:#(.?))?/s.exec(rest) ?? [];
  const cleanQuery = query === undefined ? "" : `?${query.split("&").map(cleanParameter).join("&")}`;
  const cleanPath = authority ? path : path.replace(/^\/\/[^/]*@/, `//${REDACTED}@`);
  return start + host + cleanPath + cleanQuery + (fragment === undefined ? "" : `#${fragment && REDACTED}`);
}

const KEEP_LABEL = `$1${REDACTED}`;
const maskTails = (text: string, tails: RegExp[]): string =>
  tails.reduce((result, tail) => result.replace(tail, KEEP_LABEL), text);

function scrubOnce(text: string): string {
  if (!SUSPECT.test(text)) return text;
  let result = text;
  if (/eyJ|-----|bearer /i.test(text)) {
    result = result.replace(PRIVATE_KEY, REDACTED).replace(JWT, REDACTED).replace(BEARER, KEEP_LABEL);
  }
  if (/[:=|;]/.test(result)) {
    result = maskTails(result, TAILS);
    if (result.includes("://")) result = result.replace(URL_IN_TEXT, cleanUrl).replace(USER_INFO, `://${REDACTED}@`);
    result = maskTails(result, TAILS_OUTSIDE_URLS);
  }
  return result.replace(CARD, (all, number: string) => {
    const digits = number.replace(/\D/g, "");
    return isCardNumber(digits) ? `****${digits.slice(-4)}` : all;
  });
}

const IS_URL = /^\s*(?:[a-z][a-z\d+.-]*:\/\/|[\w:@-]+\.[\w.:@-]+[/?#]\S*$)/i;
const PLAIN_URL = /^https?:\/\/(?!.*(?:eyJ|\d{4}[\d.-]{9}))[\w./-]*$/;

/** An asset's value, as it goes into the fingerprint. */
export function fingerprintAsset(value: string): string {
  if (!IS_URL.test(value)) return value.includes("@") ? settle(value, scrubOnce) : value;
  return PLAIN_URL.test(value) ? value : settle(value, (text) => scrubOnce(cleanUrl(text.trim())));
}

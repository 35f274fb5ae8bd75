// Secrets that their place gives away: in a row of data, or in prose soon after an account or a word such as "password".
import { REDACTED } from "../values.js";
import { SECRET_LABEL } from "./labels.js";
import {
  ACCOUNT_LABEL,
  ADDRESS,
  couldBePassword,
  HOST,
  IPV4,
  isAccountName,
  isFullAccount,
  isHarmless,
  isHash,
  isPassword,
  isSite,
  oneOf,
  PLAIN_LABEL,
  SCHEME,
  unwrap,
} from "./words.js";

const { raw } = String;

const SEPARATOR = oneOf(
  raw`[;|\t]`,
  // Not the colon of a URL, a drive, a time, an IPv6 or MAC address, or a CPE name.
  raw`:(?!\/\/|\\|\d{1,5}\/|(?<=(?<!\w)[\da-f]{0,4}:)[\da-f]{1,4}(?!\w)|(?<=(?<!\w)[\da-f]{0,4}:):)(?<!cpe:\S{0,200}) ?`,
  // Prose has commas too, so one with a space needs a quote or an address beside it.
  raw`,(?! )|, (?:(?=["'])|(?<=["'], |@\S{1,64}, ))`,
  raw` {2,40}| (?:[-–—/=]|[-=]{1,2}>|[→➜»]) |-{3,8}|<\/t[dh]>(?:<t[dh]>)?|<td>|values ?\(`,
  raw`[/=](?<=(?:@[\w.-]{1,64}\.[a-z]{2,24}|(?<![\w/.-])(?:admin|root))[/=])`,
);
const MAY_BE_ROW = /[:;|\t/=@\\(<→➜»–—]|,[^ ]|["'],|, ["']| {2}|- |->|---|^\d{1,3}\./;
const CELLS = new RegExp(`(${SEPARATOR})`, "i");
const CELLS_OR_WORDS = new RegExp(`(${SEPARATOR}| )`, "i");
const SPACED_LOGIN = new RegExp(
  raw`^(?:${ADDRESS}|\w{1,30}\\\w{1,30}|(?:${SCHEME}\S{1,500}|${IPV4}(?::\d{1,5})?)(?: \S{1,64})?) \S{1,64}$`,
  "i",
);
const SQL_ROW = /^\(\d{1,12}, ?'|values ?\(/i;
const IS_PLAIN_LABEL = new RegExp(`^${PLAIN_LABEL}$`, "i");
const IS_ACCOUNT_LABEL = new RegExp(`^(?:${ACCOUNT_LABEL}|as|u)$`, "i");
const IS_SECRET_LABEL = new RegExp(raw`^(?:\w{1,20}_)?(?:${SECRET_LABEL}|hash|salt|cookies?)(?:_?hash)?$`, "i");
/** A capital begins a label or a name more often than an account. */
const LIKELY_ACCOUNT = /^(?:[\p{Ll}+]|[Aa]dmin|\p{L}+[._\d])/u;

const mask = (part: string, cell: string): string => part.replace(cell, REDACTED);
const isColumnName = (cell: string): boolean => IS_PLAIN_LABEL.test(cell) || IS_SECRET_LABEL.test(cell);

/** For each column of a table, whether it holds secrets. */
export type Header = boolean[];

/** The header that this line is, or else the earlier one for as long as the lines fit it. */
export function headerAfter(line: string, earlier: Header | undefined): Header | undefined {
  if (line.length > 1000 || line.includes(":") || !/[;|\t+]|,\S| {2}|--/.test(line)) return undefined;
  const cells = line
    .split(CELLS)
    .filter((_, index) => index % 2 === 0)
    .map(unwrap);
  const header = cells.map((cell) => IS_SECRET_LABEL.test(cell));
  const isHeader = header.includes(true) && cells.some((cell) => IS_PLAIN_LABEL.test(cell)) && !/[@[]/.test(line);
  return isHeader ? header : cells.length === earlier?.length || /^[-+|= ]+$/.test(line) ? earlier : undefined;
}

/**
 * In a row, what follows an account is masked unless it is known to be harmless. Where the account may be just a word,
 * only what could be a password is. With `expectsLogin`, a bare `name:word` counts as an account and its password.
 */
export function maskRow(line: string, expectsLogin: boolean, header?: Header): string {
  if (!MAY_BE_ROW.test(line)) return line;
  // Cells are at the even places, and separators between them.
  const parts = line.split(SPACED_LOGIN.test(line) ? CELLS_OR_WORDS : CELLS);
  if (parts.length === 1) return line;
  const cells = parts.map((part, index) => (index % 2 === 0 ? unwrap(part) : ""));
  const isPair = parts.length === 3;
  const isLoginRow = SQL_ROW.test(line) || cells.some(isSite) || (isPair && expectsLogin && parts[1] === ":");
  const secretColumns = header?.length === (parts.length + 1) / 2 ? header : [];
  let account: "none" | "possible" | "certain" = "none";
  let isLabelled = false;

  for (const [index, cell] of cells.entries()) {
    if (!/[\p{L}\d]/u.test(cell) || cell.includes("REDACTED")) {
      if (index % 2 === 0) isLabelled = false;
      continue;
    }
    const [part = "", separator = ""] = parts.slice(index, index + 2);
    const hasLabel: boolean = isLabelled;
    const isSpaced = separator === ": " || (separator === ":" && part.endsWith('"'));
    const isLabel = isColumnName(cell) || (isSpaced && !(isPair && LIKELY_ACCOUNT.test(cell) && !cell.includes(" ")));
    isLabelled = isLabel && !isFullAccount(cell) && /^:|^ = /.test(separator);
    let isSecret = false;
    if (isFullAccount(cell)) account = "certain";
    else if (secretColumns[index / 2]) {
      isSecret = !isColumnName(cell);
      // The header may belong to other lines, and this cell be the account.
      if (account === "none") account = isLoginRow ? "certain" : "possible";
    } else if (/[\u3000-\u9fff]/.test(cell) && account !== "certain") continue;
    else if (isPassword(cell)) isSecret = true;
    else if (isLabelled || hasLabel || isSite(cell)) continue;
    else if (cell.includes(" ")) account = cell.split(" ", 4).length > 3 ? "none" : account;
    else if (account === "certain") isSecret = !isHarmless(cell);
    else if (account === "possible" && (couldBePassword(cell) || isHash(cell))) isSecret = true;
    else if (isPair && index === 0 && isFullAccount(cells[2] ?? "")) isSecret = couldBePassword(cell);
    else if (isHash(cell)) account = separator === ":" ? "certain" : account;
    else if (isAccountName(cell) && !isLabel)
      account = isLoginRow && LIKELY_ACCOUNT.test(cell) ? "certain" : "possible";
    else if (isPair && separator === ":" && /^\d{5,}$|^\w+\/\w+$/.test(cell)) account = "possible";
    // A hash beside its cracked password is a secret too.
    if (isSecret || (isPair && separator === ":" && isHash(cell))) parts[index] = mask(part, cell);
  }
  return parts.join("");
}

const CUE = new RegExp(
  raw`(?:${SECRET_LABEL}(?![a-z])|\b(?:cred(?:ential)?s?|user|log(?:ged)? ?in|sign(?:ed)? in)\b)[^[]{0,60}$|@${HOST}[^[]{0,16}$`,
  "i",
);
const NAMES_PASSWORD_NEXT = new RegExp(raw`^ (?:as|is) (?:the |a |their |his |her )?${SECRET_LABEL}`, "i");
// A word with a digit or a symbol in it. Chinese and Japanese have no spaces between words.
const ODD_WORD = /(?<![^\s>\u3000-\u9fff])[^\s>\u3000-\u9fff\d!#$%&*@^:]*[\d!#$%&*@^:][^\s\u3000-\u9fff]*/g;
const SETTING = /^([^=]{1,200})=(.+)/;
const NAME_ALONE = /^(?:\d{1,9}, )?[a-z][a-z\d._-]{2,30},? $/;

/** In prose, a word is masked if it is plainly a password, or if it could be one and one is expected. */
export function maskProse(line: string): string {
  return line.replace(ODD_WORD, (written, at: number) => {
    if (written.length < 6) return written;
    const word = unwrap(written);
    // A cue reaches a few words ahead, or until a secret has been masked.
    const before = line.slice(Math.max(0, at - 100), at);
    if (word !== line && CELLS.test(word)) return written.replace(word, () => maskRow(word, CUE.test(before)));
    const [, name, value] = SETTING.exec(word) ?? [];
    if (name && value)
      return isPassword(value) || (isHash(value) && !IS_PLAIN_LABEL.test(name)) ? mask(written, value) : written;
    if (!couldBePassword(word) || CELLS.test(word)) return written;
    const [last = "", secondLast = ""] = before.trim().split(/\s+/).reverse();
    if (IS_ACCOUNT_LABEL.test(unwrap(last)) || (IS_PLAIN_LABEL.test(unwrap(last)) && isHash(word))) return written;
    const endsPair = at + written.length === line.length && NAME_ALONE.test(before) && !IS_PLAIN_LABEL.test(last);
    const followsAccount = endsPair || isFullAccount(last) || (LIKELY_ACCOUNT.test(last) && isSite(secondLast));
    const isExpected = followsAccount || CUE.test(before) || NAMES_PASSWORD_NEXT.test(line.slice(at + written.length));
    return isExpected || isPassword(word) ? mask(written, word) : written;
  });
}

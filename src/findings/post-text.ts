import { domainToASCII } from "node:url";
import type { JsonObject } from "../json.js";
import { drop } from "./drop-fields.js";
import { scrub } from "./secrets/scrub.js";
import type { Protected } from "./secrets/treatments.js";
import { listOf, REDACTED } from "./values.js";

/** What is known of a post's text, also once the text is gone. */
export interface PostFacts {
  withheld?: true;
  own_addresses?: string[];
  own_hosts?: string[];
}

const TEXT_FIELDS = ["content", "forum_title", "channel_title", "marketplace_title", "ransomware_title"];
const MAX_OWN_NAMES = 10_000;
const NAME = /[\p{L}\p{N}_%+.@'-]+/gu;

/** Also true of a kind of post that the service adds later. */
export const isPost = (type: string): boolean => type.endsWith("_POST");

/** Forums put a thread's title into its link, as in `/threads/selling-vpn-access.123/`. The number is enough. */
const withoutTitle = (url: string): string =>
  url.replace(/(?<=[^/]\/|[?&#=])[^/?&#=]+/g, (part) =>
    /[-+% ]/.test(part) ? REDACTED + (/[.-]\d{1,12}$/.exec(part)?.[0] ?? "") : part,
  );

/** Removes the body and the title in place, and every field that we do not know, since it may repeat them. */
export function withholdText({ copy, unknownFields }: Protected): void {
  drop(
    copy,
    [...TEXT_FIELDS, ...unknownFields].map((path) => path.split(".")),
  );
  unknownFields.clear();
  if (typeof copy.url === "string") copy.url = withoutTitle(copy.url);
}

/** The addresses and hosts under `domains` that a post's body or title names. */
export function ownNames(detail: JsonObject, domains: string[]): PostFacts {
  if (domains.length === 0) return {};
  const [addresses, hosts] = [new Set<string>(), new Set<string>()];
  const texts = TEXT_FIELDS.flatMap((field) => listOf(detail[field])).filter((text) => typeof text === "string");
  // Scrubbed in every mode: in `kim:secret@corp.example`, the password looks like part of an address.
  const text = scrub(texts.join("\n\n"))
    .normalize("NFKC")
    .toLowerCase()
    .replace(/\[([.@])\]/g, "$1");
  for (const [word] of text.matchAll(NAME)) {
    if (word.length > 320 || !word.includes(".")) continue;
    const [name = "", user] = word
      .replace(/^['._-]+|'s$|['._-]+$/g, "")
      .split("@")
      .reverse();
    const host = domainToASCII(name);
    if (!domains.some((domain) => host === domain || host.endsWith(`.${domain}`))) continue;
    if (user) addresses.add(`${user}@${name}`);
    else hosts.add(host);
  }
  const listed = (names: Set<string>): string[] | undefined =>
    names.size > 0 ? [...names].slice(0, MAX_OWN_NAMES) : undefined;
  return { own_addresses: listed(addresses), own_hosts: listed(hosts) };
}

import { describe, expect, it } from "vitest";
import { DETAILS, documentOf, NOW, normalizer } from "./records.js";

const POSTS = Object.keys(DETAILS).filter((type) => type.endsWith("_POST"));
const ownDomains = ["acme.example"];

describe.each(["mask", "hash", "keep"])("withhold under %s", (secrets) => {
  it.each(POSTS)("leaves no word of a %s, also in a replay", (type) => {
    const texts = Object.keys(DETAILS[type]).filter((field) => /content|title/.test(field));
    const detail = {
      ...Object.fromEntries(texts.map((field) => [field, "tulip for kim@acme.example"])),
      url: "https://board.example/threads/selling-tulip.4411/",
      translation: { text: "tulip" },
    };
    const changes = { detail, summary: { snippet: "tulip" }, secrets, ownDomains };
    const withheld = documentOf(type, { ...changes, postText: "withhold" });
    expect(JSON.stringify(withheld)).not.toContain("tulip");
    expect(withheld.url.full).toBe("https://board.example/threads/[REDACTED].4411/");
    expect(withheld.nordstellar.post).toMatchObject({ withheld: true, own_addresses: ["kim@acme.example"] });

    const replay = (document, options) => normalizer({ secrets, ...options }).renormalize(document, NOW);
    expect(replay(documentOf(type, changes), { ownDomains, postText: "withhold" })).toEqual(withheld);
    expect(replay(withheld, { ownDomains, postText: "withhold" })).toEqual(withheld);
    expect(replay(withheld, {})).toEqual(withheld);
  });
});

describe.each(["scrub", "withhold"])("own domains under %s", (postText) => {
  const named = (content) => documentOf("DARK_WEB_FORUM_POST", { detail: { content }, ownDomains, postText });

  it("index the addresses and hosts under them, and no others", () => {
    const { related, nordstellar } = named(
      `Kim@ACME.example:tulip\n('lee@hr.acme.example') on https://VPN.acme.example/in and git.acme[.]example.
      Not bo@notacme.example, bo@acme.example.net or acme.example@mail.example`,
    );
    expect(nordstellar.post.own_addresses).toEqual(["kim@acme.example", "lee@hr.acme.example"]);
    expect(related).toEqual({ user: nordstellar.post.own_addresses, hosts: ["vpn.acme.example", "git.acme.example"] });
  });

  it("take no password for an address", () => {
    const document = named(
      "bo@mail.example:tulip@acme.example\nssh://bo:tulip@git.acme.example\nPassword: tulip@acme.example",
    );
    expect(JSON.stringify(document)).not.toContain("tulip");
  });

  it("find the last of many, beyond the text that is indexed", () => {
    const { nordstellar } = named(Array.from({ length: 2000 }, (_, n) => `u${n}@acme.example:tulip`).join("\n"));
    expect(nordstellar.post.own_addresses.at(-1)).toBe("u1999@acme.example");
  });
});

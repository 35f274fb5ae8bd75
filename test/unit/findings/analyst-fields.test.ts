import { describe, expect, it } from "vitest";
import { looksLikeDetail } from "../../../src/findings/normalizer.js";
import { createNormalizer } from "../../../src/library/normalizer.js";
import {
  DETAILS,
  detailOf,
  documentOf,
  finding,
  flatten,
  HASH_KEY,
  NET,
  NOW,
  normalizer,
  row,
  WEB,
} from "./records.js";

const R = "[REDACTED]";
const asset = { type: "EMAIL", value: "Kim@Acme.example" };
const fields = (type, changes) => flatten(documentOf(type, { summary: { asset }, ...changes }));
const breach = (points) => ({
  data_keys: Object.keys(points).join(),
  data_points: Object.entries(points).map(([data_key, value]) => ({ data_key, values: [value] })),
});
const login = (changes) => ({
  url: "https://sso.acme.example/in",
  email: "kim@acme.example",
  password: "Tulip-2031",
  is_corporate: true,
  ...changes,
});

describe("hashes", () => {
  const hashes = (type, detail, options) => {
    const { password_hashes, login_hashes } = documentOf(type, {
      secrets: "hash",
      summary: { asset },
      detail,
      ...options,
    }).nordstellar;
    return { password_hashes, login_hashes };
  };
  const first = hashes("COMBO_LIST", { passwords: ["Tulip-2031", "Tulip-2031", "<redacted>"] });

  it("are the same for one login in any type of finding", () => {
    expect(first.password_hashes).toEqual(
      detailOf("COMBO_LIST", { secrets: "hash", detail: { passwords: ["Tulip-2031"] } }).passwords,
    );
    expect(first.login_hashes).toEqual([expect.stringMatching(/^hmac-sha256:[\da-f]{64}$/)]);
    expect(hashes("DATA_BREACH", breach({ password: "Tulip-2031", country: "NO" }))).toEqual(first);
    expect(hashes("MALWARE_INFECTION", { credentials: [login()] })).toEqual(first);
    expect(hashes("CONSUMER_CREDENTIAL", { email: "KIM@acme.example", passwords: ["Tulip-2031"] })).toEqual(first);
  });

  it("tell accounts, passwords and keys apart", () => {
    const of = (changes, options) => hashes("MALWARE_INFECTION", { credentials: [login(changes)] }, options);
    expect(of({ email: "lee@acme.example" }).password_hashes).toEqual(first.password_hashes);
    for (const other of [
      of({ email: "lee@acme.example" }),
      of({ password: "tulip-2031" }),
      of({}, { hashKey: "other" }),
    ]) {
      expect(other.login_hashes).not.toEqual(first.login_hashes);
    }
  });

  it("put the staff's first when there are too many", () => {
    const others = Array.from({ length: 150 }, (_, n) => login({ password: `private-${n}`, is_corporate: false }));
    expect(hashes("MALWARE_INFECTION", { credentials: [...others, login()] }).login_hashes[0]).toBe(
      first.login_hashes[0],
    );
  });

  it.each(["mask", "keep"])("are absent under %s", (secrets) => {
    expect(hashes("COMBO_LIST", {}, { secrets })).toEqual({});
  });
});

describe("counts", () => {
  const cookies = (valid_cookies_count, ...dates) => ({
    corporate_domain_cookies: [
      { valid_cookies_count, cookies: dates.map((expires_on) => ({ expires_on, expired_for: 5 })) },
    ],
  });
  it.each([
    ["DATA_BREACH", breach({ password_length: 12, has_password: "true", hash_type: "md5" }), "password_count", 0],
    ["DATA_BREACH", breach({ hash: "ab12", plaintext: "tulip", "Password Hash": "cd34" }), "password_count", 3],
    ["DATA_BREACH", breach({ credential: "tulip" }), "password_count", undefined],
    ["DATA_BREACH", breach({ password: "<redacted>" }), "password_count", 0],
    ["DATA_BREACH", breach({ id_card_number: "X1234567" }), "card_count", undefined],
    ["COMBO_LIST", { passwords: ["<redacted>", "********"] }, "password_count", 0],
    [
      "MALWARE_INFECTION",
      { credentials: ["Chrome", "Edge", "Brave"].map((application) => login({ application })) },
      "corporate_password_count",
      1,
    ],
    ["MALWARE_INFECTION", { credentials: [login(), login({ url: "https://vpn.acme.example" })] }, "password_count", 2],
    ["MALWARE_INFECTION", cookies(0, "2032-01-01", "2030-01-01"), "live_cookie_count", 1],
    ["MALWARE_INFECTION", cookies(1, "2030-01-01"), "live_cookie_count", 0],
    ["MALWARE_INFECTION", cookies(4, "2032-01-01"), "live_cookie_count", 4],
    ["COMBO_LIST", { passwords: ["elevenchars", "twelve-chars", "🌷".repeat(6)] }, "viable_password_count", 1],
    ["DATA_BREACH", breach({ password: "short", password_hash: "ab12" }), "viable_password_count", 1],
    ["DATA_BREACH", { data_keys: "password", data_points: [] }, "viable_password_count", undefined],
    [
      "MALWARE_INFECTION",
      { credentials: [login(), login({ password: "a long private one", is_corporate: false })] },
      "viable_password_count",
      0,
    ],
    ["CONSUMER_CREDENTIAL", { passwords: ["a customer's long one"] }, "viable_password_count", undefined],
  ])("%s with %j has %s = %s", (type, detail, count, value) => {
    expect(fields(type, { detail, passwordMinLength: 12 })[`nordstellar.exposure.${count}`]).toBe(value);
  });

  it("of viable passwords can be taken later from passwords that were kept", () => {
    const later = (secrets) =>
      normalizer({ passwordMinLength: 8 }).renormalize(documentOf("COMBO_LIST", { secrets }), NOW).nordstellar.exposure;
    expect(later("keep")).toEqual({ password_count: 1, viable_password_count: 1 });
    expect(later("mask")).toEqual({ password_count: 1 });
  });
});

it.each([
  [
    "MALWARE_INFECTION",
    {},
    "message",
    "Malware infection: Kim@Acme.example on DESK-7 by raccoon, 2 passwords (1 corporate), 3 live cookies, 1 card",
  ],
  [
    "DATA_BREACH",
    breach({ email: "kim@acme.example", password: "tulip" }),
    "message",
    "Data breach: Kim@Acme.example, exposing password, email",
  ],
  [
    "MALWARE_INFECTION",
    {
      credentials: [login(), login({ password: "older" }), login({ url: "<redacted>", email: null, username: "kim" })],
    },
    "nordstellar.malware.logins",
    [{ site: "sso.acme.example", user: "kim@acme.example" }, { user: "kim" }],
  ],
  ["MALWARE_INFECTION", { device_info: { system_name: "User" } }, "host.hostname", undefined],
  ["MALWARE_INFECTION", { device_info: { ip: "0.0.0.0" } }, "host.ip", undefined],
  ["MALWARE_INFECTION", { device_info: { ip: "::1" } }, "related.ip", undefined],
  ["DOMAIN_PERMUTATION", { mail_servers: ["localhost.", "0.0.0.0"] }, "nordstellar.lookalike.has_mail_server", false],
  [
    "DOMAIN_PERMUTATION",
    { ai_analysis: { threats: [{ severity: "LOW" }, { severity: "HIGH" }, { severity: "MEDIUM" }] } },
    "nordstellar.lookalike.threat_severity",
    "HIGH",
  ],
  ["DARK_WEB_MARKETPLACE_POST", { marketplace_type: "Logs" }, "nordstellar.post.marketplace_type", "Logs"],
  [NET, { is_active: false }, "nordstellar.vulnerability.is_active", false],
  [NET, { is_active: false }, "event.kind", "event"],
])("%s with %j gives %s", (type, detail, field, value) => {
  expect(fields(type, { detail })[field]).toEqual(value);
});

it.each([
  ["DARK_WEB_FORUM_POST", { forum_title: "kim@acme.example:Tulip-2031" }],
  ["CONSUMER_CREDENTIAL", { email: null, username: "kimTulip-2031", passwords: ["Tulip-2031"] }],
])("keeps secrets out of the message of a %s under keep too", (type, detail) => {
  expect(documentOf(type, { detail, secrets: "keep" }).message).toBe(documentOf(type, { detail }).message);
});

it("judges an undated finding by the date of what it reports", () => {
  const kind = (posted_at) =>
    documentOf("DARK_WEB_FORUM_POST", { summary: { date_added: null }, detail: { posted_at } }).event.kind;
  expect(["2019-05-01", "2031-03-09", null].map(kind)).toEqual(["event", "alert", "alert"]);
});

it("raises no alert for a finding that is sent anew, then or in a later replay", () => {
  const sent = { ...finding(row("COMBO_LIST"), DETAILS.COMBO_LIST), quiet: true, createdAt: NOW - 5000 };
  const document = normalizer().normalize(sent);
  expect(document.event).toMatchObject({ kind: "event", created: "2031-03-10T11:59:55.000Z" });
  expect(normalizer().renormalize(document, NOW)).toEqual(document);
  expect(normalizer().renormalize(documentOf("COMBO_LIST"), NOW, true).event.kind).toBe("event");
});

describe("what is no secret", () => {
  it.each([
    ["DARK_WEB_FORUM_POST", { dark_web_monitoring_rule_name: "Password: leaks", query: "acme AND password:*" }],
    [
      WEB,
      {
        description: "The form accepts admin:admin.",
        remediation_instructions: "Set password: minlen=14 in the policy.",
      },
    ],
    [
      WEB,
      {
        evidence_http_response: `HTTP/1.1 200 OK\nStrict-Transport-Security: max-age=0; includeSubDomains\nAccess-Control-Allow-Credentials: true\nContent-Security-Policy: default-src 'self' https://cdn.example\nServer: Apache/2.4.49 (Unix)\nContent-Type: text/html; charset=UTF-8\nDate: Mon, 10 Mar 2031 12:00:00 GMT\nUser-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:109.0) Gecko/20100101`,
      },
    ],
    [NET, { evidence_network_data: "SSH-2.0-OpenSSH_7.4", evidence_raw_response: "220 mx.acme.example ESMTP Postfix" }],
    [
      NET,
      {
        evidence_data: 'acme.example. 300 IN TXT "v=spf1 +all"',
        evidence_extracted_data: ["v=DMARC1; p=none", "nginx/1.18.0"],
      },
    ],
    ["DATA_BREACH", breach({ hash_type: "bcrypt", password_length: "12" })],
  ])("survives in %s: %j", (type, detail) => {
    expect(detailOf(type, { detail })).toMatchObject(detail);
  });

  it("survives beside a secret in evidence", () => {
    const detail = {
      evidence_network_data: "220 FTP server ready\r\nUSER kim\r\nPASS tulip\r\n230 Login successful.",
      evidence_http_response: "HTTP/1.1 200 OK\nSet-Cookie: s=tulip; Path=/; HttpOnly",
    };
    expect(detailOf(NET, { detail })).toMatchObject({
      evidence_network_data: `220 FTP server ready\n${R}\n230 Login successful.`,
      evidence_http_response: `HTTP/1.1 200 OK\nSet-Cookie: ${R}; Path=/; HttpOnly`,
    });
  });
});

it.each([
  [
    "MALWARE_INFECTION",
    { credentials: [login({ email: null, username: "Tulip-2031" })], files: [{ path: "C:\\vpn Tulip-2031.txt" }] },
  ],
  [
    "CONSUMER_CREDENTIAL",
    { email: null, username: "kimTulip-2031", url: "https://a.example/Tulip-2031", passwords: ["Tulip-2031"] },
  ],
  ["DATA_BREACH", breach({ username: "tulip", password: "tulip" })],
])("masks a %s's own password wherever it recurs", (type, detail) => {
  const replayed = normalizer().renormalize(documentOf(type, { detail, secrets: "keep" }), NOW);
  expect(JSON.stringify([replayed, documentOf(type, { detail, secrets: "hash" })])).not.toMatch(/tulip/i);
  expect(replayed).toEqual(documentOf(type, { detail }));
});

it("does not give away the password `password` by masking that word", () => {
  const detail = breach({ password: "password" });
  expect(detailOf("DATA_BREACH", { detail }).data_points).toEqual([{ data_key: "password", values: [R] }]);
});

describe("the normalizer", () => {
  it("describes its settings as stored states have them", () => {
    const harmless = { postText: "scrub", ownDomains: ["acme.example"], passwordMinLength: 12 };
    expect(normalizer({ ...harmless, dropFields: ["user.name", "detail.url"] }).settings).toBe(
      "mask --drop-field detail.url --drop-field user.name",
    );
    expect(normalizer({ secrets: "hash" }).settings).toBe("hash with key ee11");
    expect(normalizer({ postText: "withhold" }).settings).toBe("mask --post-text withhold");
  });

  it("warns of a short hash key", () => {
    expect(normalizer({ secrets: "hash", hashKey: "k" }).warnings).toEqual([expect.stringContaining("openssl rand")]);
    expect(normalizer({ secrets: "hash", hashKey: HASH_KEY.repeat(2) }).warnings).toEqual([]);
  });

  it.each([
    [{}, { secrets: "hash" }, false],
    [{ secrets: "hash" }, { secrets: "keep" }, false],
    [{ postText: "withhold" }, {}, false],
    [{ secrets: "keep" }, { secrets: "hash", postText: "withhold" }, true],
    [{ secrets: "hash" }, {}, true],
  ])("knows whether a post made under %j reaches %j", (then, now, reaches) => {
    expect(normalizer(now).reachesSettings(documentOf("DARK_WEB_FORUM_POST", then))).toBe(reaches);
  });

  it.each(Object.keys(DETAILS))("tells a %s from a reply that is none", (type) => {
    expect(looksLikeDetail(type, DETAILS[type])).toBe(true);
    for (const reply of [{}, { message: "ok" }, { id: "1", type }, null])
      expect(looksLikeDetail(type, reply)).toBe(false);
  });

  it("takes the options through the library, and checks them", () => {
    const subject = createNormalizer({ postText: "withhold", ownDomains: ["@ACME.example"], passwordMinLength: 8 });
    const own = (type) => subject.normalize(row(type), DETAILS[type]).nordstellar;
    expect(own("DARK_WEB_FORUM_POST").post).toMatchObject({ withheld: true, own_addresses: ["kim@acme.example"] });
    expect(own("COMBO_LIST").exposure.viable_password_count).toBe(1);
    for (const domain of ["com", "https://acme.example", "kim@acme.example", "acme.example/x"]) {
      expect(() => createNormalizer({ ownDomains: [domain] })).toThrow("Give a domain name");
    }
  });
});

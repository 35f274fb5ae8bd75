import { createHash } from "node:crypto";
import { expect, it } from "vitest";
import { fingerprint, readSummary } from "../../../src/findings/summary.js";

const ID = "0a1b2c3d-0000-4000-8000-00000000abcd";
const TYPES = ["EMAIL", "DOMAIN", "PHONE", "DARK_WEB_MONITORING_RULE"];
const STARTS = ["", "kim@acme.example", "https://acme.example", "acme.example/"];
const PIECES = [
  ..."a1:@./?#&=|;,\"' \n：",
  ...[
    "://",
    "kim",
    "a.example",
    "tid=12",
    "Tulip48kq!",
    "password",
    "pass: ",
    "senha: ",
    "cookie: ",
    "bearer abc123def456",
  ],
  ...[
    "eyJaaaa.b.c",
    "/reset/",
    "0f".repeat(16),
    "4012888888881881",
    "|04|33|123",
    "-----BEGIN PRIVATE KEY-----",
    "x".repeat(600),
  ],
];

// As a summary comes back from the state.
const stored = (type, value) => JSON.parse(JSON.stringify(readSummary({ id: ID, asset: { type, value } }, ID)));

function digestOfAssets() {
  const digest = createHash("sha256");
  for (let seed = 0; seed < 5000; seed++) {
    const [type, start, length, ...picks] = createHash("sha256").update(`${seed}`).digest();
    const pieces = picks.slice(0, length % 9).map((pick) => PIECES[pick % PIECES.length]);
    digest.update(fingerprint(stored(TYPES[type % 4], STARTS[start % 4] + pieces.join(""))));
  }
  return digest.digest("hex").slice(0, 16);
}

it("gives 5,000 random assets the fingerprints that version 1.0 gave them", () => {
  // Computed by a build of that version. If this fails, an upgrade delivers findings again: do not update it.
  expect(digestOfAssets()).toBe("c7182a181be49a19");
});

it("stores no secret of an asset that version 1.0 missed", () => {
  expect(stored("EMAIL", "kim@acme.example,Tulip48kq!").asset.value).toBe("kim@acme.example,[REDACTED]");
  expect(JSON.stringify(stored("EMAIL", "kim@acme.example,Tulip48kq!"))).not.toContain("Tulip");
});

it("leaves the name of a rule as the customer wrote it", () => {
  const name = "@acme.example password: leaks";
  expect(stored("DARK_WEB_MONITORING_RULE", name).asset.value).toBe(name);
});

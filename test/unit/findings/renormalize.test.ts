import { describe, expect, it } from "vitest";
import { stampOf } from "../../../src/destinations/entry.js";
import { FIELDS, REQUIRED_FIELDS } from "../../../src/findings/fields.js";
import { originOf } from "../../../src/findings/normalizer.js";
import { DAY, DETAILS, documentOf, MARKER, NOW, normalizer } from "./records.js";

const summary = { asset: { type: "EMAIL", value: "kim@acme.example" }, score: 3 };
const archive = (type, options) => JSON.parse(JSON.stringify(documentOf(type, { summary, ...options })));
const again = (document, options, now = NOW) => normalizer(options).renormalize(document, now);

function pathsOf(value, path) {
  if (Array.isArray(value)) return value.flatMap((item) => pathsOf(item, path));
  if (typeof value !== "object" || value === null) return [path];
  return [path, ...Object.entries(value).flatMap(([key, item]) => pathsOf(item, `${path}.${key}`))];
}

describe.each(Object.keys(DETAILS))("%s", (type) => {
  it.each([
    ["mask", "mask", "mask"],
    ["hash", "hash", "hash"],
    ["keep", "keep", "keep"],
    ["keep", "mask", "mask"],
    ["keep", "hash", "hash"],
    ["hash", "mask", "mask"],
    ["hash", "keep", "hash"],
    ["mask", "hash", "mask"],
    ["mask", "keep", "mask"],
  ])("archived under %s and replayed under %s is as if fetched under %s", (first, second, result) => {
    const replayed = again(archive(type, { secrets: first }), { secrets: second });
    expect(JSON.stringify(replayed)).toBe(JSON.stringify(archive(type, { secrets: result })));
  });

  it("stays the same whichever field is dropped", () => {
    const droppable = Object.keys(FIELDS).filter((field) => !REQUIRED_FIELDS.includes(field));
    for (const path of new Set([...droppable, "organization", ...pathsOf(DETAILS[type], "detail")])) {
      const options = { secrets: "hash", dropFields: [path] };
      const document = archive(type, options);
      expect(JSON.stringify(again(document, options)), path).toBe(JSON.stringify(document));
      expect(stampOf(again(document, {})), path).toEqual({ ...stampOf(document), secrets: "mask" });
    }
  });
});

it("ages an alert and changes nothing else", () => {
  const document = archive("MALWARE_INFECTION");
  expect(document.event.kind).toBe("alert");
  expect(again(document, {}, NOW + 30 * DAY)).toEqual({ ...document, event: { ...document.event, kind: "event" } });
});

it("does not make an alert of a resolved finding whose state was dropped", () => {
  const document = archive("COMBO_LIST", { summary: { is_resolved: true }, dropFields: ["nordstellar.is_resolved"] });
  expect(again(document, {}).event.kind).toBe("event");
});

it("applies a new drop to what was mapped, and leaves its input alone", () => {
  const document = archive("MALWARE_INFECTION");
  const dropFields = ["detail.credentials", "nordstellar.asset.value"];
  expect(again(document, { dropFields })).toEqual(archive("MALWARE_INFECTION", { dropFields }));
  expect(document).toEqual(archive("MALWARE_INFECTION"));
});

it.each([undefined, "hash", "mask"])("leaks nothing from a document that wrongly says secrets: %s", (secrets) => {
  const document = archive("COMBO_LIST", { secrets: "keep" });
  document.nordstellar.secrets = secrets;
  expect(JSON.stringify(again(document, { secrets: "hash" }))).not.toContain(MARKER);
});

it("tells a document's origin from what is left of it", () => {
  const dropFields = ["nordstellar.risk_level"];
  expect(originOf(archive("COMBO_LIST"))).toEqual({ type: "COMBO_LIST", riskLevel: "HIGH" });
  expect(originOf(archive("COMBO_LIST", { dropFields, detail: { risk_level: "LOW" } })).riskLevel).toBe("LOW");
  expect(originOf({})).toEqual({ type: "UNKNOWN" });
});

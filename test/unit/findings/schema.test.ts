import { readFileSync } from "node:fs";
import { EcsFlat, EcsVersion } from "@elastic/ecs";
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { documentSchema } from "../../../src/findings/document-schema.js";
import { EVENT_TYPE_NAMES, EVENT_TYPES } from "../../../src/findings/event-types.js";
import { ECS_VERSION, FIELDS } from "../../../src/findings/fields.js";
import { indexTemplate } from "../../../src/findings/index-template.js";
import { looksLikeDetail } from "../../../src/findings/normalizer.js";
import { CARD, DETAILS, detailOf, documentOf, finding, flatten, NOW, normalizer, row } from "./records.js";

const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));
const published = (name) => readJson(new URL(`../../../schemas/${name}`, import.meta.url));
const validate = addFormats(new Ajv()).compile(published("document.schema.json"));
const MODES = ["mask", "hash", "keep"];
const { mappings } = indexTemplate("findings").template;
const mappingOf = (field) => field.split(".").reduce((parent, name) => parent?.properties?.[name], mappings);

function expectValid(document) {
  validate(JSON.parse(JSON.stringify(document)));
  expect(validate.errors).toBeNull();
}

it("publishes the current schema and template", () => {
  expect(published("document.schema.json")).toEqual(z.toJSONSchema(documentSchema));
  expect(published("index-template.json")).toEqual(indexTemplate("breachpipe"));
});

it("has a schema that refuses what is not a document", () => {
  const document = documentOf("COMBO_LIST");
  for (const change of [{ event: {} }, { stray: 1 }, { "@timestamp": "today" }]) {
    expect(validate({ ...document, ...change })).toBe(false);
  }
});

describe("the fields", () => {
  const FITTING = { keyword: ["keyword", "wildcard"], text: ["match_only_text"] };

  it.each(Object.keys(FIELDS).filter((field) => !field.startsWith("nordstellar.")))("%s is in ECS", (field) => {
    const { type } = mappingOf(field);
    expect(FITTING[type] ?? [type]).toContain(EcsFlat[field].type);
    if (EcsFlat[field].normalize.includes("array")) expect(["keywords", "ips"]).toContain(FIELDS[field]);
  });

  it.each(EVENT_TYPE_NAMES)("of %s are in the template, with values that ECS allows", (type) => {
    const document = documentOf(type);
    expectValid(document);
    expect(ECS_VERSION).toBe(EcsVersion);
    for (const [field, value] of Object.entries(flatten(document))) {
      expect(mappingOf(field), field).toBeDefined();
      const allowed = EcsFlat[field]?.allowed_values?.map(({ name }) => name) ?? EcsFlat[field]?.expected_values;
      if (allowed) expect(allowed, field).toEqual(expect.arrayContaining([value].flat()));
    }
  });

  it("cannot grow the mapping or be rejected for their content", () => {
    expect(indexTemplate("findings")).toMatchObject({ index_patterns: ["findings"], _meta: { breachpipe_schema: 1 } });
    expect(mappings.dynamic).toBe(false);
    const leaves = (mapping) => (mapping.properties ? Object.values(mapping.properties).flatMap(leaves) : [mapping]);
    for (const mapping of leaves(mappings)) {
      const tolerant = mapping.ignore_above || mapping.ignore_malformed || mapping.enabled === false;
      if (!tolerant) expect(["text", "boolean"]).toContain(mapping.type);
    }
  });
});

describe("odd details", () => {
  const odd = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom(
      "\ud800",
      ["\udc00:"],
      { "\ud800": 1 },
      Number(CARD),
      -1,
      1e300,
      0.5,
      "::",
      "https://",
      [[]],
      [{}],
      { cvv: 1, x: 2 },
    ),
  );
  // The sample's own structure, with any part of it replaced.
  function mutations(value) {
    if (typeof value !== "object") return fc.oneof(fc.constant(value), odd);
    const same = Array.isArray(value)
      ? fc.tuple(...value.map(mutations))
      : fc.record(Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mutations(item)])));
    return fc.oneof({ arbitrary: same, weight: 4 }, { arbitrary: odd, weight: 1 });
  }

  it.each(EVENT_TYPE_NAMES)("of %s give a valid document that replays unchanged", (type) => {
    const { id, type: _, ...listed } = row(type, { asset: { type: "EMAIL", value: "kim@acme.example" }, more: 1 });
    fc.assert(
      fc.property(mutations(DETAILS[type]), mutations(listed), fc.constantFrom(...MODES), (detail, rest, secrets) => {
        const subject = normalizer({ secrets });
        const json = JSON.stringify(subject.normalize(finding({ ...rest, id, type }, detail)));
        expectValid(JSON.parse(json));
        expect(json).not.toMatch(/(?<!\\)\\ud[89a-f]/);
        expect(JSON.stringify(subject.renormalize(JSON.parse(json), NOW))).toBe(json);
      }),
      { seed: 11, numRuns: 100 },
    );
  });

  it("keep a __proto__ key as data", () => {
    const detail = detailOf("COMBO_LIST", { detail: JSON.parse('{"__proto__":{"pwd":"x"},"constructor":1}') });
    expect(JSON.stringify(detail)).toContain('"__proto__":{"pwd":"[REDACTED]"},"constructor":1');
    expect(Object.getPrototypeOf(detail)).toBe(Object.prototype);
  });

  it("survive great depth and length", () => {
    const deep = JSON.parse(`${'[{"a":'.repeat(20_000)}1${"}]".repeat(20_000)}`);
    const content = `kim@acme.example:${"x".repeat(8_000_000)}\n${"eyJ-".repeat(1_000_000)}\n${"word ".repeat(2000)}`;
    const document = documentOf("DARK_WEB_FORUM_POST", { detail: { deep, content }, summary: { deep } });
    expectValid(document);
    expect(document.nordstellar.post.text).toHaveLength(8192);
  });
});

const openApi = process.env.BREACHPIPE_OPENAPI;
if (!openApi) console.warn("Skipping the vendor's examples: BREACHPIPE_OPENAPI does not name its OpenAPI file.");

describe.skipIf(!openApi)("the vendor's examples", () => {
  const example = (path) => readJson(openApi).paths[path].get.responses[200].content["application/json"].example;

  it.each(EVENT_TYPE_NAMES)("of %s give a valid document with no unknown field", (type) => {
    const detail = example(`/v3/events/${EVENT_TYPES[type].slug}/{event-id}`);
    expect(looksLikeDetail(type, detail)).toBe(true);
    for (const secrets of MODES) {
      const document = normalizer({ secrets }).normalize(finding(row(type), detail));
      expectValid(document);
      expect(document.nordstellar.unknown_fields).toBeUndefined();
      expect(Object.keys(document.nordstellar.detail)).toEqual(Object.keys(detail));
    }
  });

  it("of summaries give valid documents", () => {
    const { items } = example("/v3/projects/{project-id}/events");
    expect(items.length).toBeGreaterThan(0);
    for (const item of items) {
      const document = normalizer().normalize(finding(item));
      expectValid(document);
      expect(document.nordstellar).toMatchObject({ type: item.type, asset: item.asset, enriched: false });
    }
  });
});

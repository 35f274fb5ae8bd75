import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { fixedSecret } from "../../../../src/config/secret.js";
import { authorization } from "../../../../src/destinations/elasticsearch/cluster.js";
import { classifyBulkItem, rejectionReason } from "../../../../src/destinations/elasticsearch/reply.js";
import { mappingDifference } from "../../../../src/destinations/elasticsearch/setup.js";
import { UsageError } from "../../../../src/errors.js";

describe("classifyBulkItem", () => {
  it.each([
    [200, undefined, "delivered"],
    [201, undefined, "delivered"],
    [409, "version_conflict_engine_exception", "superseded"],
    [429, "es_rejected_execution_exception", "retry"],
    [429, "circuit_breaking_exception", "retry"],
    [500, "exception", "retry"],
    [503, "unavailable_shards_exception", "retry"],
    [503, "cluster_block_exception", "retry"],
    [400, "document_parsing_exception", "rejected"],
    [400, "mapper_parsing_exception", "rejected"],
    [413, undefined, "rejected"],
    [401, "security_exception", "fatal"],
    [403, "security_exception", "fatal"],
    [403, "cluster_block_exception", "fatal"],
    [429, "cluster_block_exception", "fatal"],
    [404, "index_not_found_exception", "fatal"],
    [400, "index_closed_exception", "fatal"],
    [0, undefined, "fatal"],
  ])("takes %i %s as %s", (status, type, verdict) => {
    expect(classifyBulkItem({ status, body: type ? { error: { type } } : {} })).toBe(verdict);
  });
});

describe("rejectionReason", () => {
  const fields = new Map([["host.ip", {}]]);
  const reasonFor = (reason, inner) => {
    const error = { type: "document_parsing_exception", reason, caused_by: { type: "parse_exception", reason: inner } };
    return rejectionReason({ status: 400, body: { error } }, fields);
  };

  it("keeps the causes and the field, and nothing of a value, however it is quoted", () => {
    const property = fc.property(fc.string({ unit: "binary" }), (value) => {
      const outer = `[1:9] failed to parse field [host.ip] of type [ip]. Preview of field's value: '${value}'`;
      expect(reasonFor(outer, `cannot read ${value}`)).toBe(
        "400 document_parsing_exception, caused by parse_exception, in field host.ip",
      );
    });
    fc.assert(property, { seed: 1 });
  });

  it("does not name a field that came from the finding", () => {
    expect(reasonFor("failed to parse field [hunter2]", 'immense term in field="hunter2"')).not.toContain("hunter2");
  });
});

describe("mappingDifference", () => {
  const ours = (ip = { type: "ip" }, detail = { enabled: false }) => ({
    dynamic: false,
    properties: { host: { properties: { ip } }, detail },
  });

  it("accepts the server's spelling of the same mapping, and added fields", () => {
    const { properties } = ours(undefined, { type: "object", enabled: false });
    const actual = { dynamic: "false", properties: { ...properties, added: { type: "long" } } };
    expect(mappingDifference(ours(), actual)).toBeUndefined();
  });

  it.each([
    [{ ...ours(), dynamic: undefined }, "dynamic is not false"],
    [{ dynamic: false }, "host is missing"],
    [ours({ type: "text" }), "host.ip is not mapped as ip"],
    [ours(undefined, { type: "object" }), "detail is not mapped as disabled"],
  ])("names the difference in %j", (actual, difference) => {
    expect(mappingDifference(ours(), actual)).toBe(difference);
  });
});

describe("authorization", () => {
  const header = (secrets) =>
    authorization(Object.fromEntries(Object.entries(secrets).map(([name, value]) => [name, fixedSecret(value)])));

  it.each([
    [{}, undefined],
    [{ elasticApiKey: "aWQ6a2V5" }, "ApiKey aWQ6a2V5"],
    [{ elasticApiKey: "id:key" }, "ApiKey aWQ6a2V5"],
    [{ elasticUser: "feed", elasticPassword: "ž:x" }, "Basic ZmVlZDrFvjp4"],
  ])("turns %j into %s", (secrets, expected) => {
    expect(header(secrets)).toBe(expected);
  });

  it.each([
    { elasticUser: "a" },
    { elasticPassword: "a" },
    { elasticApiKey: "a", elasticUser: "a" },
    { elasticApiKey: "a\nb" },
  ])("refuses %j", (secrets) => {
    expect(() => header(secrets)).toThrow(UsageError);
  });
});

import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { toEntry } from "../../../src/destinations/entry.js";
import { openSink } from "../../../src/destinations/open.js";
import { createNormalizer } from "../../../src/findings/normalizer.js";
import { fingerprint, readSummary } from "../../../src/findings/summary.js";
import { isObject } from "../../../src/json.js";
import { startSandbox } from "../../../src/sandbox/sandbox.js";
import { batchOf, entryOf, signal, testConnection } from "../../support/contracts/fixtures.js";
import { freshIndex, openSearchUrl, rest } from "../../support/servers/opensearch.js";
import { start } from "./helpers.js";

const NOW = Date.UTC(2025, 5, 1);
const DAY_MS = 86_400_000;

function entryFor({ row, detail }, secrets = "mask") {
  const summary = readSummary(row, row.project_id);
  const finding = { summary, detail, revision: 1, fingerprint: fingerprint(summary), observedAt: NOW, fetchedAt: NOW };
  return toEntry(createNormalizer({ secrets, dropFields: [], alertMaxAgeMs: DAY_MS }).normalize(finding));
}

/** What the service holds: listing rows with their details. */
const source = [];
const onePerType = () => [...new Map(source.map((event) => [event.row.type, event])).values()];

beforeAll(async () => {
  const sandbox = await startSandbox({ events: 400, clock: { now: () => NOW } });
  source.push(...sandbox.summaries().map((row) => ({ row, detail: sandbox.detail(row.id) })));
  await sandbox.close();
  expect(onePerType()).toHaveLength(12);
});

describe.skipIf(!openSearchUrl)("queries on the index", () => {
  const place = freshIndex({ keep: true });
  afterAll(place.remove);
  beforeAll(async () => {
    const sink = await openSink(place.location, testConnection());
    const entries = source.map((event) => entryFor(event));
    expect(await sink.write(batchOf("all", entries), signal).finally(() => sink.close())).toEqual([]);
  });

  /** The expected ids come from the service's own records, not from the documents. */
  async function expectFound(query, matches) {
    const expected = source.filter(matches).map(({ row }) => row.id);
    expect(expected.length).toBeGreaterThan(0);
    expect(expected.length).toBeLessThan(source.length);
    expect((await place.documents(query)).map(({ event }) => event.id)).toEqual(expected.sort());
  }

  it("finds each type", async () => {
    for (const { type } of onePerType().map(({ row }) => row)) {
      await expectFound({ term: { "nordstellar.type": type } }, ({ row }) => row.type === type);
    }
  });

  it("finds a user", async () => {
    const email = source.find(({ row }) => row.type === "COMBO_LIST").row.asset.value;
    const matches = ({ row, detail }) => row.asset.value === email || detail.email === email;
    await expectFound({ term: { "user.email": email } }, matches);
  });

  it("finds an infected device by its address and by its network", async () => {
    const addressOf = ({ row, detail }) => detail.device_info?.ip ?? (detail.cwe_ids && row.asset.value) ?? "";
    const { ip } = source.find(({ detail }) => detail.device_info?.ip?.includes(".")).detail.device_info;
    const network = ip.replace(/\d+$/, "");
    await expectFound({ term: { "host.ip": ip } }, (event) => addressOf(event) === ip);
    await expectFound({ term: { "host.ip": `${network}0/24` } }, (event) => addressOf(event).startsWith(network));
  });

  it("finds a CVE", async () => {
    const cve = source.find(({ detail }) => detail.cve_id).detail.cve_id;
    await expectFound({ term: { "vulnerability.id": cve } }, ({ detail }) => detail.cve_id === cve);
  });

  it("finds scores in a range", async () => {
    await expectFound(
      { range: { "vulnerability.score.base": { gte: 7.5 } } },
      ({ detail }) => detail.cvss3_score >= 7.5,
    );
    const epss = { range: { "nordstellar.vulnerability.epss": { gte: 0.3 } } };
    await expectFound(epss, ({ detail }) => detail.epss_score >= 0.3);
  });

  it("finds a range of time", async () => {
    const dates = source.map(({ row }) => row.date_added).sort();
    const [gte, lt] = [dates[100], dates[200]];
    await expectFound(
      { range: { "@timestamp": { gte, lt } } },
      ({ row }) => row.date_added >= gte && row.date_added < lt,
    );
  });
});

const ODD_KEYS = { "": 1, ".a": 2, "a.": 3, "a..b": { " ": [] }, _id: "x", new_field: { deeper: true } };
const HOSTILE = {
  "a huge keyword": "密".repeat(12_000),
  "an empty string": "",
  "a bad address": "999.1.1.1",
  "an address with a zone": "fe80::1%eth0",
  "a bad date": "2025-13-45T99:00:00Z",
  "a far date": "+275760-09-13T00:00:00.000Z",
  "half a surrogate pair": "a\ud800\u0000",
  "a huge number": 1e300,
  "a negative fraction": -0.5,
  "a boolean": true,
  null: null,
  "odd keys": ODD_KEYS,
  "a mixed list": [1, "a", { "": null }, [[true]]],
};

/** The same shape with every plain value replaced, and odd keys in every object. */
function spoil(value, hostile) {
  if (Array.isArray(value)) return value.map((item) => spoil(item, hostile));
  if (!isObject(value)) return hostile;
  return {
    ...ODD_KEYS,
    ...Object.fromEntries(Object.entries(value).map(([key, item]) => [key, spoil(item, hostile)])),
  };
}

describe.skipIf(!openSearchUrl)("hostile values", () => {
  async function expectHarmless(entries) {
    const { sink, write, index } = await start();
    await sink.check(signal);
    const mapping = await rest("GET", `/${index}/_mapping`);
    expect(await write(entries)).toEqual([]);
    expect(
      await sink.lookup(
        entries.map(({ id }) => id),
        signal,
      ),
    ).toHaveLength(entries.length);
    expect(await rest("GET", `/${index}/_mapping`)).toEqual(mapping);
  }

  it.each(Object.entries(HOSTILE))("takes %s in every upstream field, and the mapping stays", async (_, hostile) => {
    const events = onePerType().flatMap(({ row, detail }) => {
      const kept = { type: row.type, project_id: row.project_id };
      const flat = Object.fromEntries(Object.keys(detail).map((key) => [key, hostile]));
      return [
        { row: { ...spoil(row, hostile), ...kept }, detail: spoil(detail, hostile) },
        { row: { ...row, asset: { type: "IP", value: hostile } }, detail: flat },
      ];
    });
    const numbered = (event, n) => ({ ...event, row: { ...event.row, id: entryOf(n).id } });
    await expectHarmless(events.map((event, n) => entryFor(numbered(event, n), n % 4 < 2 ? "keep" : "mask")));
  });

  it("takes what the normalizer would have left out, too", async () => {
    const entry = entryOf(1, { detail: ODD_KEYS });
    const document = JSON.parse(entry.json);
    const odd = { user: { name: HOSTILE["a huge keyword"] }, host: { ip: ["", "999.1.1.1"] }, unmapped: { a: 1 } };
    const event = { ...document.event, start: "", created: "soon", severity: "high" };
    await expectHarmless([toEntry({ ...document, ...odd, event })]);
  });
});

import { describe, expect, it } from "vitest";
import { EVENT_TYPE_NAMES } from "../../../src/findings/event-types.js";
import { between, ids, visit } from "./visit.js";

const T = Date.UTC(2025, 2, 1);
const fixed = { from: T, to: T + 86_400_000 };
const details = (sandbox) => sandbox.summaries().map(({ id }) => sandbox.detail(id));

/** The paths of the strings that hold `text`, without array indexes. */
function pathsOf(text, value, path = "") {
  if (typeof value === "string") return value.includes(text) ? [path.slice(1)] : [];
  return Object.entries(value ?? {}).flatMap(([key, child]) =>
    pathsOf(text, child, Array.isArray(value) ? path : `${path}.${key}`),
  );
}

describe("the sandbox's data", () => {
  it("follows the seed", async () => {
    const [a, b, other] = await Promise.all([1, 1, 2].map((seed) => visit({ ...fixed, seed })));
    expect(details(a.sandbox)).toEqual(details(b.sandbox));
    expect(new Set(ids([...a.sandbox.summaries(), ...other.sandbox.summaries()])).size).toBe(240);
  });

  it("has every type, even in twelve events", async () => {
    const { sandbox } = await visit({ events: 12 });
    expect(
      sandbox
        .summaries()
        .map((row) => row.type)
        .sort(),
    ).toEqual(EVENT_TYPE_NAMES);
  });

  it("names only reserved hosts and addresses", async () => {
    const { sandbox } = await visit({ events: 600 });
    const text = JSON.stringify(details(sandbox));
    const hosts = [...text.matchAll(/(?:https:\/\/(?:\w+:\w+@)?|@|"domain":")([^/":\\]+)/g)].map((match) => match[1]);
    expect(hosts.length).toBeGreaterThan(600);
    expect(hosts.filter((host) => !/\.example$|^(192\.0\.2|198\.51\.100|203\.0\.113)\.\d+$/.test(host))).toEqual([]);
    const networks = text.match(/\d+\.\d+\.\d+(?=\.\d+)/g);
    expect(new Set(networks)).toEqual(new Set(["192.0.2", "198.51.100", "203.0.113"]));
  });

  it("carries the marker in every field that holds a secret, and in no summary", async () => {
    const { sandbox } = await visit({ events: 12, marker: "PLANTED" });
    expect(JSON.stringify(sandbox.summaries())).not.toContain("PLANTED");
    expect([...new Set(pathsOf("PLANTED", details(sandbox)))].sort()).toEqual([
      "content",
      "corporate_auto_fills.value",
      "corporate_domain_cookies.cookies.value",
      "credentials.password",
      "credentials.url",
      "credit_cards.cvv",
      "data_points.values",
      "evidence_curl_command",
      "evidence_data",
      "evidence_extracted_data",
      "evidence_http_request",
      "evidence_http_response",
      "evidence_network_data",
      "evidence_raw_response",
      "evidence_url",
      "passwords",
      "redirects.url",
      "references",
      "site_subdomain_url",
      "url",
      "victim_information.socials.url",
      "victim_information.website",
    ]);
  });

  it("keeps arriving, and is the same for a sandbox that starts later", async () => {
    let now = T + 100_000;
    const options = { projects: 1, from: T, everyMs: 5000, clock: { now: () => now } };
    const { sandbox, rows, detail } = await visit(options);
    const early = sandbox.summaries();
    expect(early).toHaveLength(20);
    now += 50_000;
    const later = (await visit(options)).sandbox.summaries();
    expect(later).toHaveLength(30);
    expect(later.slice(0, 20)).toEqual(early);
    expect((await rows()).reverse()).toEqual(later);
    now -= 25_000;
    expect(await rows()).toHaveLength(25);
    expect((await detail(later[29])).status).toBe(404);
  });

  it("serves given rows, summaries and details as they are", async () => {
    const { sandbox, rows, detail } = await visit({ events: 0, dialect: "slugs" });
    const summary = {
      id: "AAAAAAAA-0000-0000-0000-000000000001",
      type: "COMBO_LIST",
      date_added: "2025-03-01T00:00:02Z",
    };
    sandbox.addEvent({ summary, detail: { odd: true } });
    sandbox.addRow(null, { date: T + 1000 });
    const unknown = sandbox.addEvent({ type: "BRAND_NEW", date: T });
    const known = sandbox.addEvent({ type: "DATA_BREACH", date: T + 3000, risk_level: "CRITICAL" });
    expect(await rows(between(T, T + 3000))).toEqual([
      { ...known, type: "data-breaches", risk_level: "CRITICAL" },
      summary,
      null,
      { ...unknown, type: "BRAND_NEW" },
    ]);
    expect((await detail(summary)).body).toEqual({ odd: true });
    expect(sandbox.summaries()).toEqual([unknown, summary, known]);
  });

  it("lists a project that is added later", async () => {
    const { sandbox, call, rows } = await visit();
    const { id } = sandbox.addProject({ name: "Acquired" });
    const event = sandbox.addEvent({ project: id });
    expect((await call("/v3/projects?offset=2")).body.items).toEqual([{ id, name: "Acquired" }]);
    expect(await rows({}, id)).toEqual([event]);
  });
});

import { describe, expect, it } from "vitest";
import { dashboard, dataView, elasticRules, lensPanels, projectFile } from "../../support/dashboards.js";
import { NUMBERS, typeOf, typesFor } from "./fields.js";

const TYPES_FOR_OPERATION = {
  terms: ["keyword"],
  date_histogram: ["date"],
  sum: NUMBERS,
  max: [...NUMBERS, "date"],
  last_value: ["keyword", "text"],
};
const LENS_TYPES = { keyword: "string", text: "string", long: "number", float: "number", date: "date" };

function expectFittingQuery({ query }) {
  for (const term of query.split(/[ ()]+/).filter((word) => !["", "AND", "OR", "NOT"].includes(word))) {
    const [, field, operator, value] = /^([\w.]+):(>=)?([\w.]+|\*)$/.exec(term);
    expect(typesFor(operator, value), term).toContain(typeOf(field));
  }
}

function expectFittingColumn({ operationType, sourceField, dataType, filter, params }) {
  if (filter) expectFittingQuery(filter);
  if (params.orderAgg) expectFittingColumn(params.orderAgg);
  if (params.sortField) expect(typeOf(params.sortField)).toBe("date");
  if (operationType === "count") return expect(sourceField).toBe("___records___");
  expect(TYPES_FOR_OPERATION[operationType], sourceField).toContain(typeOf(sourceField));
  expect(dataType, sourceField).toBe(LENS_TYPES[typeOf(sourceField)]);
}

describe("the data view", () => {
  const patterns = dataView.attributes.title.split(",").map((glob) => new RegExp(`^${glob.replace("*", ".*")}$`));
  const matches = (index) => patterns.some((pattern) => pattern.test(index));

  it("matches the index of the set-up guide, and not its state", () => {
    const [, index] = /sync --sink elasticsearch\S+\/(\S+)/.exec(projectFile("docs/destinations/elasticsearch.md"));
    expect([matches(index), matches(`state-breachpipe-${index}`)]).toEqual([true, false]);
    expect(typeOf(dataView.attributes.timeFieldName)).toBe("date");
  });

  it("has no field format, which could make a link or an image of a finding's text", () => {
    expect(Object.keys(dataView.attributes)).toEqual(["name", "title", "timeFieldName"]);
  });
});

it("filters the dashboard by project, through the data view", () => {
  const [[id, control]] = Object.entries(JSON.parse(dashboard.attributes.controlGroupInput.panelsJSON));
  expect(control).toMatchObject({ type: "optionsListControl", explicitInput: { id, fieldName: "organization.name" } });
  expect(typeOf(control.explicitInput.fieldName)).toBe("keyword");
  const reference = { type: dataView.type, id: dataView.id, name: `controlGroup_${id}:optionsListDataView` };
  expect(dashboard.references).toContainEqual(reference);
});

it("keeps the id and the type of the rules of 1.0, since an import cannot change a rule's type", () => {
  const types = Object.fromEntries(elasticRules.map(({ rule_id, type }) => [rule_id, type]));
  for (const id of [
    "stealer-log",
    "staff-password",
    "ransomware-post",
    "lookalike-mail",
    "exploitable-vulnerability",
  ]) {
    expect(types[`breachpipe-${id}`], id).toBe("query");
  }
});

describe.each(lensPanels)("the panel $title", ({ type, panelIndex, embeddableConfig, lens, layerId, columns }) => {
  it("uses fields of the template, with fitting types", () => {
    expectFittingQuery(lens.state.query);
    columns.forEach(expectFittingColumn);
  });

  it("refers to the data view, and shows each of its columns", () => {
    const reference = { type: dataView.type, id: dataView.id, name: `indexpattern-datasource-layer-${layerId}` };
    expect(lens.references).toEqual([reference]);
    expect(dashboard.references).toContainEqual({ ...reference, name: `${panelIndex}:${reference.name}` });

    const layer = lens.state.visualization.layers?.[0] ?? lens.state.visualization;
    const ids = layer.columns?.map(({ columnId }) => columnId) ?? [
      layer.splitAccessor,
      layer.xAccessor,
      ...layer.accessors,
    ];
    expect([layer.layerId, ids.filter(Boolean)]).toEqual([layerId, columns.map(({ id }) => id)]);
  });

  it("is a plain chart or table, without a drilldown or a format", () => {
    expect(["lens lnsXY", "lens lnsDatatable"]).toContain(`${type} ${lens.visualizationType}`);
    expect(embeddableConfig.enhancements).toEqual({});
    expect(columns.filter(({ params }) => params.format)).toEqual([]);
  });
});

describe.each(elasticRules)("the rule $rule_id", (rule) => {
  it("uses fields of the template, with fitting types", () => {
    expectFittingQuery(rule);
    expect(rule.investigation_fields.field_names.filter((field) => !typeOf(field))).toEqual([]);
    for (const field of rule.new_terms_fields ?? rule.alert_suppression?.group_by ?? []) {
      expect(typeOf(field), field).toBe("keyword");
    }
  });

  it("has a triage note, and ATT&CK techniques that link to their own pages", () => {
    expect(rule.note).toMatch(/^1\. .+\n2\. /);
    const techniques = rule.threat.flatMap(({ technique }) => technique);
    expect(techniques).not.toEqual([]);
    for (const { id, name, reference } of techniques.flatMap((one) => [one, ...(one.subtechnique ?? [])])) {
      expect(`${id} ${name}`).toMatch(/^T\d{4}(\.\d{3})? [A-Z]/);
      expect(reference).toBe(`https://attack.mitre.org/techniques/${id.split(".").join("/")}/`);
    }
  });

  it("reads alerts by their fetch time, or else all kinds by their own date, so that history raises nothing", () => {
    const readsAlerts = rule.query.includes(" AND event.kind:alert AND ");
    expect([rule.timestamp_override, rule.from]).toEqual(
      readsAlerts ? ["event.created", "now-24h"] : [undefined, "now-7d"],
    );
  });

  it("has what an import into any space requires", () => {
    expect(rule).toMatchObject({
      name: expect.any(String),
      description: expect.any(String),
      severity: expect.stringMatching(/^(low|medium|high|critical)$/),
      risk_score: expect.any(Number),
      type: expect.stringMatching(/^(query|new_terms)$/),
      index: dataView.attributes.title.split(","),
    });
    expect(rule).not.toHaveProperty("data_view_id");
  });
});

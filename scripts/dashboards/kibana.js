// The panels as Kibana saved objects, and the rules in the form that Elastic Security imports.
import { threatOf } from "./attack.js";
import { is } from "./conditions.js";
import { DEFAULT_DAYS, DESCRIPTION, PANELS, TITLE } from "./panels.js";
import { ALERT_DAYS, PROJECT, RULES } from "./rules.js";

const DATA_VIEW = "breachpipe-findings";
const INDEXES = ["findings*", "breachpipe-findings*"];
const LAYER = "findings";
const REFERENCE = { type: "index-pattern", id: DATA_VIEW, name: `indexpattern-datasource-layer-${LAYER}` };
const RISK_SCORES = { medium: 47, high: 73, critical: 99 };

const ndjson = (objects) => objects.map((object) => `${JSON.stringify(object)}\n`).join("");

// Not KQL: the server parses Lucene syntax itself, so the tests can send it these very strings.
const queryOf = (conditions) => ({ language: "lucene", query: conditions.map(({ lucene }) => lucene).join(" AND ") });

const METRICS = {
  count: () => ({ operationType: "count", sourceField: "___records___" }),
  countTrue: (field) => ({ ...METRICS.count(), filter: queryOf([is(field, true)]) }),
  sum: () => ({ operationType: "sum" }),
  max: (field) => ({ operationType: "max", dataType: field === "@timestamp" ? "date" : "number" }),
  // With array values Lens reads the document itself, which works for a text field too.
  latest: () => ({
    operationType: "last_value",
    dataType: "string",
    scale: "ordinal",
    params: { sortField: "@timestamp", showArrayValues: true },
  }),
  list: () => METRICS.latest(),
};

function metricColumn(label, { operation, field }) {
  const base = { label, customLabel: true, isBucketed: false, dataType: "number", scale: "ratio", sourceField: field };
  return { ...base, params: { emptyAsNull: false }, ...METRICS[operation](field) };
}

function groupColumn({ by, size, rank, ascending }) {
  const { label, field, showMissing = false } = by;
  return {
    label,
    customLabel: true,
    isBucketed: true,
    dataType: "string",
    scale: "ordinal",
    operationType: "terms",
    sourceField: field,
    params: {
      size,
      orderBy: { type: "custom" },
      orderAgg: metricColumn("Rank", rank),
      orderDirection: ascending ? "asc" : "desc",
      // Lens shows the missing group only beside "Other".
      otherBucket: showMissing,
      missingBucket: showMissing,
      parentFormat: { id: "terms" },
    },
  };
}

const DAY_COLUMN = {
  label: "Added",
  customLabel: true,
  isBucketed: true,
  dataType: "date",
  scale: "interval",
  operationType: "date_histogram",
  sourceField: "@timestamp",
  params: { interval: "1d", includeEmptyRows: true, dropPartials: false },
};

function visualizationOf(chart, ids) {
  const layer = { layerId: LAYER, layerType: "data" };
  if (chart === "table") return { ...layer, columns: ids.map((columnId) => ({ columnId, isTransposed: false })) };
  const axes = chart === "timeline" ? { xAccessor: "day", splitAccessor: "group" } : { xAccessor: "group" };
  return {
    preferredSeriesType: "bar_stacked",
    legend: { isVisible: chart === "timeline", position: "right" },
    valueLabels: "hide",
    layers: [{ ...layer, seriesType: "bar_stacked", ...axes, accessors: ids.slice(-1) }],
  };
}

function lensPanel(panel) {
  const { id, title, chart, where, x, y, width } = panel;
  const metrics = Object.entries(panel.columns).map(([label, metric], n) => [
    `metric${n}`,
    metricColumn(label, metric),
  ]);
  const columns = {
    group: groupColumn(panel),
    ...(chart === "timeline" && { day: DAY_COLUMN }),
    ...Object.fromEntries(metrics),
  };
  const columnOrder = Object.keys(columns);
  const attributes = {
    title,
    type: "lens",
    visualizationType: chart === "table" ? "lnsDatatable" : "lnsXY",
    references: [REFERENCE],
    state: {
      query: queryOf(where),
      filters: [],
      datasourceStates: { formBased: { layers: { [LAYER]: { columnOrder, columns, incompleteColumns: {} } } } },
      visualization: visualizationOf(chart, columnOrder),
      internalReferences: [],
      adHocDataViews: {},
    },
  };
  return {
    type: "lens",
    panelIndex: id,
    title,
    gridData: { i: id, x: x * 24, y: y * 15, w: width * 24, h: 15 },
    embeddableConfig: { attributes, enhancements: {}, hidePanelTitles: false },
  };
}

const PROJECT_CONTROL = {
  type: "optionsListControl",
  order: 0,
  grow: false,
  width: "large",
  explicitInput: { id: "project", title: "Project", fieldName: "organization.name", selectedOptions: [] },
};

// Without these versions Kibana would take the objects for its oldest kind, and migrate them.
export const savedObjects = ndjson([
  {
    type: "index-pattern",
    id: DATA_VIEW,
    coreMigrationVersion: "8.8.0",
    typeMigrationVersion: "8.0.0",
    attributes: { name: TITLE, title: INDEXES.join(","), timeFieldName: "@timestamp" },
    references: [],
  },
  {
    type: "dashboard",
    id: "breachpipe-overview",
    coreMigrationVersion: "8.8.0",
    typeMigrationVersion: "8.9.0",
    attributes: {
      title: TITLE,
      description: DESCRIPTION,
      version: 1,
      timeRestore: true,
      timeFrom: `now-${DEFAULT_DAYS}d`,
      timeTo: "now",
      optionsJSON: JSON.stringify({ useMargins: true, hidePanelTitles: false }),
      kibanaSavedObjectMeta: {
        searchSourceJSON: JSON.stringify({ query: { language: "kuery", query: "" }, filter: [] }),
      },
      controlGroupInput: {
        chainingSystem: "HIERARCHICAL",
        controlStyle: "oneLine",
        ignoreParentSettingsJSON: JSON.stringify({
          ignoreFilters: false,
          ignoreQuery: false,
          ignoreTimerange: false,
          ignoreValidations: false,
        }),
        panelsJSON: JSON.stringify({ project: PROJECT_CONTROL }),
      },
      panelsJSON: JSON.stringify(PANELS.map(lensPanel)),
    },
    references: [
      ...PANELS.map(({ id }) => ({ ...REFERENCE, name: `${id}:${REFERENCE.name}` })),
      { ...REFERENCE, name: "controlGroup_project:optionsListDataView" },
    ],
  },
]);

// A batch that waited for the cluster keeps its fetch time. The runs overlap, but Elastic alerts once for an `_id`.
const FETCHED_LATELY = {
  timestamp_override: "event.created",
  timestamp_override_fallback_disabled: true,
  from: "now-24h",
};

const newTerms = (field) => ({
  type: "new_terms",
  new_terms_fields: [PROJECT, field],
  history_window_start: "now-3650d",
});

function variantsOf({ id, name, oncePer, firstSeen }) {
  if (firstSeen) return [{ ...newTerms(firstSeen), from: `now-${ALERT_DAYS}d` }];
  const query = { type: "query", ...FETCHED_LATELY };
  if (!oncePer) return [query];
  const alert_suppression = {
    group_by: [PROJECT, oncePer],
    duration: { value: ALERT_DAYS * 24, unit: "h" },
    missing_fields_strategy: "doNotSuppress",
  };
  // Suppression takes effect only under a paid licence. The second rule does without, but needs the field.
  const basic = { rule_id: `breachpipe-${id}-basic`, name: `${name} (Basic licence)`, enabled: false };
  return [
    { ...query, alert_suppression },
    { ...basic, ...newTerms(oncePer), ...FETCHED_LATELY },
  ];
}

const elasticRule = ({ id, name, description, triage, techniques, severity, where, show }) => ({
  rule_id: `breachpipe-${id}`,
  version: 2,
  name,
  description,
  note: triage.map((step, n) => `${n + 1}. ${step}`).join("\n"),
  threat: threatOf(techniques),
  severity,
  risk_score: RISK_SCORES[severity],
  tags: ["NordStellar"],
  enabled: true,
  // Not the data view, which gets another id when it is imported into a second space.
  index: INDEXES,
  ...queryOf(where),
  interval: "5m",
  to: "now",
  max_signals: 1000,
  investigation_fields: { field_names: show },
});

export const detectionRules = ndjson(
  RULES.flatMap((rule) => variantsOf(rule).map((variant) => ({ ...elasticRule(rule), ...variant }))),
);

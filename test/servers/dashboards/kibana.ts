// Turns the shipped panels and rules into the searches that Kibana makes of them. Anything it does not know is an error.
import { expect } from "vitest";
import { dashboard, dataView } from "../../support/dashboards.js";
import { rest } from "../../support/servers/opensearch.js";

function queryString({ language, query }) {
  expect(language).toBe("lucene");
  return { query_string: { query } };
}

const within = (query, field, gte, lte) => ({
  bool: { filter: [queryString(query), { range: { [field]: { gte, lte } } }] },
});

// Scores are indexed as 32-bit floats.
const number = ({ value }) => (value === null ? null : Number(value.toFixed(5)));

/** Each gives an aggregation, and how to read its result. */
const METRICS = {
  count: ({ filter }) => [{ filter: filter ? queryString(filter) : { match_all: {} } }, (result) => result.doc_count],
  sum: ({ sourceField: field }) => [{ sum: { field } }, number],
  max: ({ sourceField: field }) => [{ max: { field } }, number],
  last_value: ({ sourceField: field, params }) => [
    { top_hits: { size: 1, sort: [{ [params.sortField]: "desc" }], _source: false, fields: [field] } },
    ({ hits }) => hits.hits[0].fields?.[field].join(", ") ?? null,
  ],
};
const metricOf = (column) => METRICS[column.operationType](column);

const BUCKETS = {
  terms({ sourceField: field, params }, aggs) {
    expect(params.orderBy).toEqual({ type: "custom" });
    const missing = params.otherBucket && params.missingBucket ? "__missing__" : undefined;
    return {
      terms: { field, size: params.size, order: { rank: params.orderDirection }, missing },
      aggs: { ...aggs, rank: metricOf(params.orderAgg)[0] },
    };
  },
  date_histogram: ({ sourceField: field, params }, aggs) => ({
    date_histogram: { field, calendar_interval: params.interval, min_doc_count: 1 },
    aggs,
  }),
};

/** A panel's table over the dashboard's own time range, each row by column label. `chosen` is for its control. */
export async function rowsOf({ lens, columns }, index, chosen = undefined) {
  const buckets = columns.filter((column) => column.isBucketed);
  const metrics = columns.filter((column) => !column.isBucketed);
  const aggs = buckets.reduceRight(
    (inner, column) => ({ [column.id]: BUCKETS[column.operationType](column, inner) }),
    Object.fromEntries(metrics.map((column) => [column.id, metricOf(column)[0]])),
  );
  const { timeFrom, timeTo } = dashboard.attributes;
  const query = within(lens.state.query, dataView.attributes.timeFieldName, timeFrom, timeTo);
  const [control] = Object.values(JSON.parse(dashboard.attributes.controlGroupInput.panelsJSON));
  if (chosen) query.bool.filter.push({ match_phrase: { [control.explicitInput.fieldName]: chosen } });
  const { aggregations } = await rest("POST", `/${index}/_search`, { size: 0, query, aggs });

  function flatten(result, [column, ...deeper]) {
    if (!column) return [Object.fromEntries(metrics.map((one) => [one.label, metricOf(one)[1](result[one.id])]))];
    return result[column.id].buckets.flatMap((bucket) =>
      flatten(bucket, deeper).map((row) => ({ [column.label]: bucket.key, ...row })),
    );
  }
  return flatten(aggregations, buckets);
}

/** The alerts of a rule that runs now, each as the sorted ids of the findings behind it. */
export async function alertsOf(rule, index) {
  const time = rule.timestamp_override ?? "@timestamp";
  const fields = rule.new_terms_fields ?? rule.alert_suppression?.group_by ?? ["event.id"];
  const { aggregations } = await rest("POST", `/${index}/_search`, {
    size: 0,
    query: within(rule, time, rule.history_window_start ?? rule.from, rule.to),
    aggs: {
      groups: {
        composite: { size: 5000, sources: fields.map((field) => ({ [field]: { terms: { field } } })) },
        aggs: {
          ids: { terms: { field: "event.id", size: 100, order: { _key: "asc" } } },
          earlier: { filter: { range: { [time]: { lt: rule.from } } } },
        },
      },
      ungrouped: {
        filter: { bool: { must_not: { bool: { filter: fields.map((field) => ({ exists: { field } })) } } } },
        aggs: { ids: { terms: { field: "event.id", size: 100 } } },
      },
    },
  });
  const idsIn = ({ ids }) => ids.buckets.map(({ key }) => key);
  const groups = aggregations.groups.buckets.filter(({ earlier }) => earlier.doc_count === 0).map(idsIn);
  if (!rule.alert_suppression) return groups.sort();
  expect(rule.alert_suppression.missing_fields_strategy).toBe("doNotSuppress");
  return [...groups, ...idsIn(aggregations.ungrouped).map((id) => [id])].sort();
}

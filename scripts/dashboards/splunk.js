// The panels as a Dashboard Studio view, and the rules as saved searches. The macros are in the app's macros.conf.
import { has, splunkName } from "./conditions.js";
import { DEFAULT_DAYS, DESCRIPTION, PANELS, TITLE } from "./panels.js";
import { ALERT_DAYS, PROJECT, RULES } from "./rules.js";

const NOTICE = "Generated from scripts/dashboards by npm run generate.";
const SEVERITIES = { medium: 3, high: 4, critical: 5 };

// The conditions come after the macro: before it, they would hide the revision that resolves a finding.
const newestWhere = (conditions) => ["`breachpipe_newest`", `search ${conditions.map(({ spl }) => spl).join(" AND ")}`];

// Otherwise a feed that drops the field would match no project, not even "*".
const FILL_PROJECT = `fillnull value="none" ${PROJECT}`;

const METRICS = {
  count: () => "count",
  countTrue: (field) => `count(eval('${field}'="true"))`,
  sum: (field) => `sum(${field})`,
  max: (field) => `max(${field === "@timestamp" ? "_time" : field})`,
  latest: (field) => `latest(${field})`,
  list: (field) => `list(${splunkName(field)})`,
};

function groupSteps({ chart, by, size, rank, ascending, columns }) {
  if (chart === "timeline") return [`timechart span=1d limit=${size} useother=f count BY ${by.field}`];
  const labels = Object.keys(columns);
  // Splunk may refuse a function that is given twice.
  const rankLabel = labels.find((label) => columns[label] === rank) ?? "rank";
  const metrics = Object.entries({ ...columns, [rankLabel]: rank }).map(
    ([label, { operation, field }]) => `${METRICS[operation](field)} AS "${label}"`,
  );
  const dates = labels.filter((label) => columns[label].field === "@timestamp");
  return [
    ...(by.showMissing ? [`fillnull value="(missing value)" ${by.field}`] : []),
    `stats ${metrics.join(", ")} BY ${by.field}`,
    `sort ${size} ${ascending ? "+" : "-"}num(${rankLabel}), +str(${by.field})`,
    ...dates.map((label) => `eval "${label}"=strftime('${label}', "%Y-%m-%d %H:%M")`),
    `rename ${by.field} AS "${by.label}"`,
    `table ${[by.label, ...labels].map((label) => `"${label}"`).join(", ")}`,
  ];
}

function dataSource(name, steps) {
  // A range that ended earlier would miss the newest revisions, so there is no time picker.
  const queryParameters = { earliest: "$since$", latest: "now" };
  const query = ["`breachpipe_findings`", ...steps].join("\n| ");
  return { type: "ds.search", name, options: { query, queryParameters } };
}

const panelSource = (panel) =>
  dataSource(panel.title, [
    ...newestWhere(panel.where),
    FILL_PROJECT,
    `search ${PROJECT}=$project|s$`,
    // The range also holds today's revisions of older findings.
    "addinfo",
    "where _time>=info_min_time",
    ...groupSteps(panel),
  ]);

const PROJECTS_SOURCE = dataSource("Projects", [
  `stats latest(organization.name) AS label BY ${PROJECT}`,
  `rename ${PROJECT} AS value`,
  "eval label=coalesce(label, value)",
  "sort 0 label",
]);

const column = (name) => `>primary | seriesByName("${name}") | renameSeries("${name}") | formatByType(formattedConfig)`;

const PROJECT_INPUT = {
  type: "input.dropdown",
  title: "Project",
  dataSources: { primary: "ds_projects" },
  options: {
    token: "project",
    defaultValue: "*",
    items: ">frame(label, value) | prepend(formattedStatics) | objects()",
  },
  context: {
    formattedConfig: { number: { prefix: "" } },
    statics: [["All"], ["*"]],
    formattedStatics: ">statics | formatByType(formattedConfig)",
    label: column("label"),
    value: column("value"),
  },
};

const CHARTS = {
  bars: { type: "splunk.column", options: { legendDisplay: "off" } },
  timeline: { type: "splunk.column", options: { stackMode: "stacked" } },
  table: { type: "splunk.table", options: { count: 10 } },
};

const visualization = ({ id, title, chart }) => ({ title, ...CHARTS[chart], dataSources: { primary: `ds_${id}` } });
const eachPanel = (prefix, make) => Object.fromEntries(PANELS.map((panel) => [`${prefix}_${panel.id}`, make(panel)]));

const definition = {
  title: TITLE,
  description: DESCRIPTION,
  inputs: {
    input_since: {
      type: "input.dropdown",
      title: "Added in the last",
      options: {
        token: "since",
        defaultValue: `-${DEFAULT_DAYS}d`,
        items: [7, 30, DEFAULT_DAYS, 365, 1825].map((days) => ({ label: `${days} days`, value: `-${days}d` })),
      },
    },
    input_project: PROJECT_INPUT,
  },
  dataSources: { ...eachPanel("ds", panelSource), ds_projects: PROJECTS_SOURCE },
  visualizations: eachPanel("viz", visualization),
  layout: {
    globalInputs: ["input_since", "input_project"],
    tabs: { items: [{ layoutId: "overview", label: "Overview" }] },
    layoutDefinitions: {
      overview: {
        type: "grid",
        options: { width: 1440 },
        structure: PANELS.map(({ id, x, y, width }) => ({
          item: `viz_${id}`,
          type: "block",
          position: { x: x * 720, y: y * 480, w: width * 720, h: 480 },
        })),
      },
    },
  },
};

export const view = `<dashboard version="2" theme="light">
  <!-- ${NOTICE} -->
  <label>${TITLE}</label>
  <description>${DESCRIPTION}</description>
  <definition><![CDATA[
${JSON.stringify(definition, null, 2)}
  ]]></definition>
</dashboard>
`;

/** A rule's search, how many minutes lie between its runs, and the fields that tell its alerts apart. */
function searchOf({ where, show, oncePer, firstSeen }) {
  const shown = ["_time", "event.id", "nordstellar.revision", ...show];
  const values = shown.slice(1).map((field) => `values(${splunkName(field)}) AS "${splunkName(field)}"`);
  const merged = [
    FILL_PROJECT,
    `stats min(_time) AS _time, min(_indextime) AS indexed, ${values.join(", ")} BY ${PROJECT}, group`,
  ];
  const key = [PROJECT, "group"];
  if (firstSeen) {
    // This reads the whole history, so it runs less often.
    const steps = [
      `\`breachpipe_findings\` _index_latest=-1m@m ${has(firstSeen).spl}`,
      ...newestWhere(where),
      `eval group='${splunkName(firstSeen)}'`,
      ...merged,
      `where _time>=relative_time(now(), "-${ALERT_DAYS}d") AND indexed>=relative_time(now(), "-16m@m")`,
    ];
    return { steps, minutes: 15, key };
  }
  // The five minutes that ended a minute ago, so that each event is in one run and searchable by then.
  const arrivals = ["`breachpipe_findings` _index_earliest=-6m@m _index_latest=-1m@m", ...newestWhere(where)];
  if (oncePer) {
    return { steps: [...arrivals, `eval group=coalesce('${oncePer}', 'event.id')`, ...merged], minutes: 5, key };
  }
  const table = `table ${shown.map(splunkName).join(", ")}`;
  return { steps: [...arrivals, table], minutes: 5, key: ["event.id", "nordstellar.revision"] };
}

function stanza(rule) {
  const { name, description, triage, techniques, severity } = rule;
  const { steps, minutes, key } = searchOf(rule);
  const settings = {
    description: `${description} Triage: ${triage.join(" ")} ATT&CK: ${techniques.join(", ")}.`,
    // Enterprise Security reads this, and plain Splunk passes over it.
    "action.correlationsearch.annotations": JSON.stringify({ mitre_attack: techniques }),
    search: steps.join(" \\\n| "),
    // The index time selects. A finding's own time can be as old as --alert-max-age, or ahead of this clock.
    "dispatch.earliest_time": 0,
    "dispatch.latest_time": "+1d",
    enableSched: 1,
    cron_schedule: `*/${minutes} * * * *`,
    // A run that is late is made up for, not skipped.
    realtime_schedule: 0,
    counttype: "number of events",
    relation: "greater than",
    quantity: 0,
    "alert.track": 1,
    // By default a triggered alert is gone after 24 hours, which is less than a weekend.
    "alert.expires": "30d",
    "alert.severity": SEVERITIES[severity],
    // One alert for each result, and none for a second copy of it.
    "alert.digest_mode": 0,
    "alert.suppress": 1,
    "alert.suppress.fields": key.join(","),
    "alert.suppress.period": `${ALERT_DAYS}d`,
  };
  return `[${name}]\n${Object.entries(settings)
    .map(([key, value]) => `${key} = ${value}\n`)
    .join("")}`;
}

export const savedSearches = [`# ${NOTICE}\n`, ...RULES.map(stanza)].join("\n");

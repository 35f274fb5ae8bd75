import { UsageError } from "../../errors.js";

interface Column {
  /** Empty without a header. */
  name: string;
  /** From 1. JSON fields have none. */
  number?: number;
  hasIds: boolean;
  /** The ids in each record. */
  ids(): string[][];
}

/** A file as columns. */
export interface Sheet {
  /** Those whose name suggests ids, and those that hold an id, or were asked for. */
  columns: Column[];
  /** Where each record starts in the file, from 1. In a JSON array, its place there. */
  lines: number[];
  /** Lines above the data that were passed over, and are not a header that we know. */
  passedOver: number[];
}

/** Lines of a file, and items of a JSON array. */
export const MAX_LINES = 200_000;
const MAX_NAMED = 12;
const MAX_NAME_LENGTH = 60;

/** `Event ID`, `event_id` and `event.id.keyword` are one name. */
export function bareName(name: string): string {
  const plain = name.slice(0, 200).normalize("NFKC").toLowerCase();
  return plain.replace(/\.keyword$/, "").replace(/[^\p{L}\p{N}]/gu, "");
}

// `result` and `_source` wrap a document in Splunk's and Elasticsearch's JSON.
const EVENT_ID = /^(result|source|fields|nordstellar)?(event|finding)(id|guid|uuid)s?$/;
const DOCUMENT = /^(result)?raw$/;
const ANY_ID = /^(id|guid|uuid)s?$/;
const OTHER_ID = /(project|organi[sz]ation|asset)(id|guid|uuid)?s?$/;

/** Whether a header cell names the column that we look for, or may. */
export function mayNameIdColumn(name: string, asked: string | undefined): boolean {
  const bare = bareName(name);
  return (
    bare !== "" && ([EVENT_ID, DOCUMENT, ANY_ID].some((known) => known.test(bare)) || bare === bareName(asked ?? ""))
  );
}

function describe(columns: Column[]): string {
  const names = columns.slice(0, MAX_NAMED).map(({ name, number }) => {
    const quoted = JSON.stringify(name.slice(0, MAX_NAME_LENGTH));
    if (number === undefined) return quoted;
    return name ? `${quoted} (column ${number})` : `column ${number}`;
  });
  return names.join(", ") + (columns.length > MAX_NAMED ? ", and more" : "");
}

const hasIds = (column: Column): boolean => column.hasIds;

/** Columns with the same ids in the same rows are one choice: Kibana exports both `_id` and `event.id`. */
function distinct(columns: Column[]): Column[] {
  if (columns.length < 2 || columns.length > MAX_NAMED) return columns;
  const contents = columns.map((column) => JSON.stringify(column.ids()));
  return columns.filter((_, index) => contents.indexOf(contents[index] ?? "") === index);
}

function askedFor(columns: Column[], asked: string): Column[] {
  const rules = [
    ({ name }: Column) => name === asked,
    ({ number }: Column) => String(number) === asked,
    ({ name }: Column) => name !== "" && bareName(name) === bareName(asked),
  ];
  return rules.map((rule) => columns.filter(rule)).find((found) => found.length > 0) ?? [];
}

function likeliest(columns: Column[]): Column[] {
  const named = (pattern: RegExp): Column[] => columns.filter(({ name }) => pattern.test(bareName(name)));
  const isRecord = named(/^projectid$/).length > 0;
  const others = new Set(named(OTHER_ID));
  const choices = [
    named(EVENT_ID),
    named(DOCUMENT).filter(hasIds),
    // A bare `id` may be a ticket's, except in the service's own records.
    isRecord ? named(/^id$/).filter(hasIds) : [],
    columns.filter((column) => !others.has(column) && hasIds(column)),
  ];
  return choices.find((found) => found.length > 0) ?? [];
}

/** The column of event ids. Never a guess between two that differ. */
export function chooseColumn(columns: Column[], asked: string | undefined, label: string): Column {
  const [chosen, ...rivals] = distinct(asked === undefined ? likeliest(columns) : askedFor(columns, asked));
  if (chosen && rivals.length === 0) return chosen;
  if (chosen) {
    const several = describe([chosen, ...rivals]);
    throw badFile(label, `has several columns that may hold the event ids: ${several}. Choose one with --column.`);
  }
  const withIds = columns.filter(hasIds);
  if (withIds.length === 0) throw noIds(label);
  const problem = asked === undefined ? "has no column of event ids" : "lacks the column that --column names";
  throw badFile(
    label,
    `${problem}. There are GUIDs in ${describe(withIds)}. Export event.id too, or choose with --column.`,
  );
}

export const badFile = (label: string, problem: string): UsageError => new UsageError(`${label} ${problem}`, "usage");

export const tooLarge = (label: string, limit: string): UsageError =>
  badFile(label, `holds more than ${limit}. Export only the event.id column, or split it.`);

const FORMS = "Give one id on each line, NDJSON, or a CSV with an event.id column.";
export const noIds = (label: string): UsageError =>
  badFile(label, `holds no event id (8-4-4-4-12 hex digits). ${FORMS}`);

import type { Outcome } from "../../result.js";
import type { Context } from "../context.js";
import { print, printJson } from "./output.js";
import { type Cell, table } from "./table.js";

const isNested = (value: unknown): value is object => typeof value === "object" && value !== null;

function fieldsOf(value: unknown, path: string): Cell[][] {
  if (value === undefined) return [];
  if (!isNested(value)) return [[path, value === null ? undefined : String(value)]];
  if (Array.isArray(value) && !value.some(isNested)) return [[path, value.join(", ") || undefined]];
  return Object.entries(value).flatMap(([key, child]) => fieldsOf(child, path ? `${path}.${key}` : key));
}

/** One line of JSON, or a row for each field by its dotted path. */
export async function printRecord({ settings }: Context, record: object): Promise<Outcome> {
  await (settings.json ? printJson(record) : print(table(["field", "value"], fieldsOf(record, ""))));
  return { status: "complete" };
}

/** One line of JSON, or a sentence. */
export async function printEither({ settings }: Context, record: object, text: string): Promise<Outcome> {
  await (settings.json ? printJson(record) : print(text));
  return { status: "complete" };
}

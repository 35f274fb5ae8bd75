import { projectFile } from "../../support/dashboards.js";

const { mappings } = JSON.parse(projectFile("schemas/index-template.json")).template;
const documentSchema = JSON.parse(projectFile("schemas/document.schema.json"));

const descend = (tree, field) => field.split(".").reduce((node, name) => node?.properties?.[name], tree);

/** In the index template; undefined for a field that is not indexed. */
export function typeOf(field) {
  const mapping = descend(mappings, field);
  return mapping?.enabled === false ? undefined : mapping?.type;
}

/** The field as Splunk names it, with braces after each list. */
export function withBraces(field) {
  let node = documentSchema;
  const names = field.split(".").map((name) => {
    node = (node.items ?? node).properties[name];
    return node.type === "array" ? `${name}{}` : name;
  });
  return names.join(".");
}

export const NUMBERS = ["long", "float"];

/** The types that can be compared so with that value. */
export function typesFor(operator, value) {
  if (operator === ">=") return NUMBERS;
  return ["true", "false"].includes(value) ? ["boolean"] : ["keyword"];
}

import { isObject, type JsonObject } from "../../json.js";

function fieldsOf(mapping: JsonObject, prefix: string): [string, JsonObject][] {
  const children = Object.entries(isObject(mapping.properties) ? mapping.properties : {});
  return children.flatMap(([name, field]): [string, JsonObject][] =>
    isObject(field) ? [[prefix + name, field], ...fieldsOf(field, `${prefix}${name}.`)] : [],
  );
}

/** Every field and object of a mapping, by its dotted path. */
export function mappedFields(mapping: JsonObject): Map<string, JsonObject> {
  return new Map(fieldsOf(mapping, ""));
}

const kindOf = (field: JsonObject): string => (field.enabled === false ? "disabled" : String(field.type ?? "object"));

/** The first way in which an index's mapping would refuse or misread our documents. Added fields are welcome. */
export function mappingDifference(expected: JsonObject, actual: JsonObject): string | undefined {
  // The server gives this setting back as a string.
  if (String(actual.dynamic) !== String(expected.dynamic)) return `dynamic is not ${expected.dynamic}`;
  const present = mappedFields(actual);
  for (const [path, field] of mappedFields(expected)) {
    const found = present.get(path);
    if (!found) return `${path} is missing`;
    if (kindOf(found) !== kindOf(field)) return `${path} is not mapped as ${kindOf(field)}`;
  }
  return undefined;
}

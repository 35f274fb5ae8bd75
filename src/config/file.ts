import { type Document, type ErrorCode, isAlias, isMap, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import { UsageError } from "../errors.js";
import { refuseSecret } from "./credentials.js";
import { keyOf, nameFor } from "./option.js";
import type { Layer, OptionTable } from "./settings.js";
import { didYouMean, quoted } from "./suggest.js";
import { readTextFile, refuseUndecoded } from "./text-file.js";

// The parser's own messages quote the file, which may hold a password.
const REMEDIES: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: "Indent with spaces, not tabs.",
  BAD_INDENT: "Line up the keys, and close every bracket and quote.",
  BAD_DQ_ESCAPE: "Put a path with backslashes in single quotes, or double each backslash.",
  MISSING_CHAR: "A closing quote or bracket, a comma, or a colon and a space is missing.",
  MULTILINE_IMPLICIT_KEY: "Write each option as key: value, with a space after the colon.",
  MULTIPLE_DOCS: "Keep one document: remove the --- line.",
};
const REMEDY =
  'Write each option as key: value, and put quotes around a value that is "-" or holds special characters.';

/** Reads a YAML or JSON file. Every scalar stays the text that was typed, so that it means what the flag would. */
export function readConfigFile(table: OptionTable, secrets: string[], path: string): Layer {
  const names = Object.keys(table).filter((name) => name !== "config");
  const lineCounter = new LineCounter();
  // Text copied from a web page has no-break spaces or a code fence. Editors put // comments in JSON.
  const text = readTextFile(path, `The configuration file ${path}`)
    .replaceAll("\u00a0", " ")
    .replace(/^```\w*$/gm, "")
    .replace(/^([ \t]*)\/\/(?= |$)/gm, "$1#");
  const document = parseDocument(text, { schema: "failsafe", lineCounter, prettyErrors: false, uniqueKeys: false });
  const lineAt = (offset = 0): string => `${path}, line ${lineCounter.linePos(offset).line}`;
  const [error] = document.errors;
  if (error) throw new UsageError(`${lineAt(error.pos[0])}: not valid YAML or JSON. ${REMEDIES[error.code] ?? REMEDY}`);

  const layer: Layer = new Map();
  const { contents } = document;
  if (isUnset(contents)) return layer;
  if (!isMap(contents)) throw new UsageError(`${path} is not a set of options. ${REMEDIES.MULTILINE_IMPLICIT_KEY}`);
  for (const pair of contents.items) {
    const key = isScalar(pair.key) ? String(pair.key.value).trim() : "";
    if (key === "$schema") continue;
    const line = lineAt(pair.key?.range[0]);
    const name = nameFor(key, names);
    if (!name) {
      refuseSecret(secrets, key, `${line}: the key ${key}`);
      const hint = didYouMean(key, names.map(keyOf)) || " The keys are the flags without their dashes.";
      throw new UsageError(`${line}: unknown key${/^[\w -]+$/.test(key) ? quoted(key) : ""}.${hint}`);
    }
    const where = `${key} (${line})`;
    const { repeatable, value } = table[name] ?? {};
    const list = `[${value?.label}, ${value?.label}]`;
    if (layer.get(name)?.texts) {
      throw new UsageError(`${where} is set twice. ${repeatable ? `Give one list, as in ${list}` : "Remove one"}.`);
    }
    const texts = textsOf(pair.value, document);
    if (!texts || (texts.length > 1 && !repeatable)) {
      const takes = repeatable ? `a value or a list of values, as in ${list}` : "one value";
      throw new UsageError(`${where} takes ${takes}. ${REMEDY}`);
    }
    layer.set(name, texts.length > 0 ? { where, texts: texts.map((text) => refuseUndecoded(text, where)) } : { where });
  }
  return layer;
}

function isUnset(node: unknown): boolean {
  if (!isScalar(node)) return node === null;
  const text = String(node.value ?? "").trim();
  return text === "" || (node.type === "PLAIN" && /^(~|null)$/i.test(text));
}

/** Undefined for anything but a scalar or a flat list of them. */
function textsOf(value: unknown, document: Document): string[] | undefined {
  const follow = (node: unknown): unknown => (isAlias(node) ? node.resolve(document) : node);
  const node = follow(value);
  if (isUnset(node)) return [];
  const items = isSeq(node) ? node.items.map(follow) : [node];
  // In YAML `- -` is a list within a list, and a bare `-` an empty item: neither may pass for no sink.
  if (!items.every(isScalar) || items.some(isUnset)) return undefined;
  return items.map((item) => String(item.value));
}

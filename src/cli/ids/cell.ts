import { isGuid } from "../../findings/summary.js";
import { isObject, parseJson } from "../../json.js";

/** What one row has in one column. */
export interface Cell {
  /** Where the row starts in the file, from 1. In a JSON array, its place there. */
  line: number;
  text: string;
}

export interface Column {
  /** Empty without a header. */
  name: string;
  /** From 1. JSON fields have none. */
  number?: number;
  hasIds: boolean;
  cells(): Cell[];
}

/** A file as columns. */
export interface Sheet {
  /** Those that have a telling name, hold an id, or were asked for. */
  columns: Column[];
  /** Lines above the data that were passed over, and are not a header that we know. */
  passedOver: number[];
}

/** Lines of a file, and items of a JSON array. */
export const MAX_ROWS = 200_000;

const GUID_LENGTH = 36;
const MAX_SPELLING_LENGTH = 64;
// Quotes, braces, Excel's ="..." and list bullets.
const WRAPPING = /^(?:[\s"'`‘’“”„«»={[(<*•]|-\s)+(?:urn:uuid:)?|^urn:uuid:|[\s"'`‘’“”«»}\])>]+$/gi;

/** The GUID in lower case, however a shell, a spreadsheet or a word processor has dressed it. */
export function readId(text: string): string | undefined {
  if (text.length < GUID_LENGTH || text.length > MAX_SPELLING_LENGTH) return undefined;
  const plain = text.normalize("NFKC").replace(/\p{Cf}/gu, "");
  const bare = plain.replace(/[\p{Pd}−]/gu, "-").replace(WRAPPING, "");
  return isGuid(bare) ? bare.toLowerCase() : undefined;
}

/** The ids of a cell that holds nothing else: one, several, or one of our documents. Otherwise none. */
export function idsIn(cell: string): string[] {
  if (cell.length < GUID_LENGTH) return [];
  const text = cell.trim();
  const single = readId(text);
  if (single) return [single];
  const document = text.startsWith("{") && text.includes('"event"') ? parseJson(text) : undefined;
  if (isObject(document)) {
    const id = isObject(document.event) ? document.event.id : undefined;
    return isGuid(id) ? [id.toLowerCase()] : [];
  }
  const ids: string[] = [];
  for (const [word] of text.matchAll(/#.*|[^\s,;|]+/g)) {
    const id = readId(word);
    if (id) ids.push(id);
    else if (!word.startsWith("#")) return [];
  }
  return ids;
}

export const holdsId = (cell: string): boolean => idsIn(cell).length > 0;

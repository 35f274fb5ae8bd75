import { UsageError } from "../../errors.js";
import { isGuid } from "../../findings/summary.js";
import { isObject, parseJson } from "../../json.js";

const GUID_LENGTH = 36;
const MAX_SPELLING_LENGTH = 64;
// Quotes, braces, Excel's ="..." and list bullets.
const WRAPPING = /^(?:[\s"'`‘’“”„«»={[(<*•]|-\s)+(?:urn:uuid:)?|^urn:uuid:|[\s"'`‘’“”«»}\])>]+$/gi;

/** The GUID in lower case, however a shell, a spreadsheet or a word processor has dressed it. */
function readId(text: string): string | undefined {
  if (text.length < GUID_LENGTH || text.length > MAX_SPELLING_LENGTH) return undefined;
  // U+FFFD is what a code page's quotes and no-break spaces are read as.
  const plain = text.normalize("NFKC").replace(/[\p{Cf}\uFFFD]/gu, "");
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
  for (const [word] of text.matchAll(/#.*|[^\s,;|\uFFFD]+/g)) {
    const id = readId(word);
    if (id) ids.push(id);
    else if (!word.startsWith("#")) return [];
  }
  return ids;
}

export const holdsId = (cell: string): boolean => idsIn(cell).length > 0;

/** Throws unless every argument is an id. A wrong one is not echoed: it may be a secret that was pasted by mistake. */
export function eventIdArguments(args: string[]): string[] {
  const ids = args.map(readId);
  const wrong = ids.indexOf(undefined);
  if (wrong < 0) return ids.filter((id) => id !== undefined);
  const which = args.length > 1 ? `Id ${wrong + 1} of ${args.length}` : "The id";
  const hint = /^-$|\.[a-z]+$/i.test(args[wrong] ?? "")
    ? "A file of ids follows --file."
    : "See ids with: breachpipe events list";
  throw new UsageError(`${which} is not a GUID (8-4-4-4-12 hex digits), so nothing was sent. ${hint}`, "usage");
}

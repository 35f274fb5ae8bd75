import { CsvError, parse } from "csv-parse/sync";
import { badFile, bareName, mayNameIdColumn, type Sheet } from "./column.js";
import { holdsId, idsIn } from "./id.js";

const SAMPLE_LENGTH = 2 ** 20;
const SAMPLE_ROWS = 200;
const MAX_COLUMNS = 1000;
const RULE = /^[\s:=+|-]*$/;

interface CsvRow {
  line: number;
  cells: string[];
}

/** A character, or the gaps of a table that was laid out for reading. */
type Separator = string | RegExp;
const SEPARATORS: Separator[] = [",", ";", "\t", "|", / {2,}/];

const isBlank = (cell: string): boolean => cell.trim() === "";
const hasId = ({ cells }: CsvRow): boolean => cells.some(holdsId);
const width = ({ cells }: CsvRow): number => cells.filter((cell) => !isBlank(cell)).length;
/** Most of a GUID: a row with one is data that went wrong, and not a title. */
const isDamagedId = (cell: string): boolean =>
  cell.length > 16 && /\d/.test(cell) && /^\W{0,3}\w{4,12}(-\w{3,5}){2,3}-?\w*\W{0,3}$/.test(cell);

/** Blank rows, comments, the rule under a header, and a spreadsheet's totals. */
function isFiller(row: CsvRow): boolean {
  const first = row.cells.find((cell) => !isBlank(cell))?.trim();
  if (first === undefined || (RULE.test(first) && row.cells.every((cell) => RULE.test(cell)))) return true;
  // `#` may also head a column of row numbers, or start a ticket's.
  if (/^(#|\/\/)/.test(first)) return width(row) === 1;
  return /^(grand |sub)?totals?\b/i.test(first) && !hasId(row);
}

/** `lenient` takes a quote within a cell as text. `brokenAt` is the line where the quotes, and so the rows, ended. */
function split(
  text: string,
  separator: Separator,
  lenient = false,
  limit = Infinity,
): { rows: CsvRow[]; brokenAt?: number } {
  const rows: CsvRow[] = [];
  let line = 1;
  const add = (cells: string[], lastLine: number): void => {
    const row = { line, cells };
    if (!isFiller(row)) rows.push(row);
    line = lastLine + 1;
  };
  if (typeof separator !== "string" || !text.includes('"')) {
    for (const content of text.split("\n")) {
      if (rows.length >= limit) break;
      add((typeof separator === "string" ? content : content.trim()).split(separator, MAX_COLUMNS + 1), line);
    }
    return { rows };
  }
  try {
    parse(text, {
      delimiter: separator,
      record_delimiter: "\n",
      relax_column_count: true,
      relax_quotes: lenient,
      ltrim: separator !== "\t",
      ignore_last_delimiters: MAX_COLUMNS + 1,
      to: limit === Infinity ? -1 : limit,
      on_record: (cells: string[], { lines }) => {
        add(cells, lines);
        return null;
      },
    });
    return { rows };
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    return { rows, brokenAt: line };
  }
}

function isHeader(row: CsvRow, asked: string | undefined): boolean {
  return row.cells.some((cell) => mayNameIdColumn(cell, asked)) && !hasId(row);
}

/** The one that shows a header of several columns, and otherwise the one that gives the most cells with ids. */
function findSeparator(text: string, asked: string | undefined): Separator {
  const scores = [...SEPARATORS, /\s+/].map((separator) => {
    const { rows } = split(text.slice(0, SAMPLE_LENGTH), separator, true, SAMPLE_ROWS);
    const ids = rows.reduce((sum, { cells }) => sum + cells.filter(holdsId).length, 0);
    const header = rows.some((row) => row.cells.length > 1 && isHeader(row, asked));
    return { separator, ids, header: header && ids > 0 };
  });
  const usual = scores.slice(0, SEPARATORS.length).filter(({ ids }) => ids > 0);
  // Single spaces come last, since they also cut up sentences that mention an id.
  const ranked = (usual.length > 0 ? usual : scores).sort(
    (a, b) => Number(b.header) - Number(a.header) || b.ids - a.ids,
  );
  return ranked[0]?.separator ?? ",";
}

function readRows(whole: string, asked: string | undefined, label: string): CsvRow[] {
  const [hint = "", stated] = /^"?sep=(.)"?(?=\n)/i.exec(whole) ?? [];
  // A comment may hold anything, and a line that starts with "# " is never a row of an export.
  const text = whole.slice(hint.length).replace(/^#(?: [^\n"]*)?$/gm, "");
  const separator = stated ?? findSeparator(text, asked);
  const strict = split(text, separator);
  const { rows, brokenAt } = strict.brokenAt ? split(text, separator, true) : strict;
  // A quote that was left open swallows the rows up to the next one, and stays at the start of its cell.
  const swallows = ({ cells }: CsvRow): boolean => cells.some((cell) => cell.startsWith('"') && cell.includes("\n"));
  const line = strict.brokenAt && (rows.find(swallows)?.line ?? brokenAt);
  if (line) throw badFile(label, `has a quote that is not closed, in line ${line}. Mend it, or export it again.`);
  if (rows.some(({ cells }) => cells.length > MAX_COLUMNS)) {
    throw badFile(label, `has more than ${MAX_COLUMNS} columns. Put one id on each line.`);
  }
  return rows;
}

/** Where the header is, or -1, and where the data starts. */
function findHeader(rows: CsvRow[], asked: string | undefined): { header: number; start: number } {
  const top = rows.slice(0, SAMPLE_ROWS);
  const known = top.findIndex((row) => isHeader(row, asked));
  // A title may name the project by its id. A row that starts with an id is data.
  const isData = ({ cells }: CsvRow): boolean => holdsId(cells[0] ?? "");
  if (known >= 0 && !top.slice(0, known).some(isData)) return { header: known, start: known + 1 };
  const firstData = top.findIndex((row) => hasId(row) || row.cells.some(isDamagedId));
  const widths = top.slice(0, Math.max(0, firstData)).map(width);
  // Of rows as wide as each other, a list has its title first, and a table its header.
  const widest = Math.max(...widths);
  const header = widest === 1 ? widths.lastIndexOf(widest) : widths.indexOf(widest);
  return { header, start: header + 1 };
}

/** A CSV, a table laid out with spaces, or a plain list, which is a CSV of one column. */
export function readCsv(text: string, asked: string | undefined, label: string): Sheet {
  const all = readRows(text, asked, label);
  // A list on one line is one column.
  const [only, second] = all;
  if (only && !second && asked === undefined && only.cells.every((cell) => isBlank(cell) || holdsId(cell))) {
    only.cells = [only.cells.join(" ")];
  }
  const { header, start } = findHeader(all, asked);
  const names = all[header]?.cells.map((name) => name.trim()) ?? [];
  // Joined exports and long tables repeat their header.
  const bareNames = names.map(bareName);
  const repeats = (row: CsvRow): boolean =>
    header < 0 ? isHeader(row, asked) : row.cells.every((cell, index) => bareName(cell) === (bareNames[index] ?? ""));
  const rows = all.slice(start).filter((row) => !repeats(row));

  const withIds = new Set(rows.flatMap(({ cells }) => cells.flatMap((cell, index) => (holdsId(cell) ? index : []))));
  const wellNamed = names.flatMap((name, index) => (mayNameIdColumn(name, asked) ? [index] : []));
  const columns = [...new Set([...wellNamed, ...withIds])]
    .sort((a, b) => a - b)
    .map((index) => ({
      name: names[index] ?? "",
      number: index + 1,
      hasIds: withIds.has(index),
      ids: () => rows.map(({ cells }) => idsIn(cells[index] ?? "")),
    }));
  // In a table the header is plain to see. In a list, it may be an id that went wrong.
  const doubtful = all
    .slice(0, start)
    .filter((row, index) => index !== header || !(width(row) > 1 || isHeader(row, asked)));
  return { columns, lines: rows.map(({ line }) => line), passedOver: doubtful.map(({ line }) => line) };
}

import Table from "cli-table3";
import { number } from "./format.js";
import { plain } from "./text.js";

export type Cell = string | number | undefined;

const BORDERS = ["top", "bottom"].flatMap((edge) => [edge, `${edge}-mid`, `${edge}-left`, `${edge}-right`]);
const RULES = ["left", "left-mid", "mid", "mid-mid", "right", "right-mid"];
const CHARS = { ...Object.fromEntries([...BORDERS, ...RULES].map((part) => [part, ""])), middle: "  " };
const STYLE = { border: [], "padding-left": 0, "padding-right": 0 };
const MAX_CELL_LENGTH = 500;
const MIN_LAST_WIDTH = 10;
const BLOCK_ROWS = 50;

const longer = (one: string, other: string): string => (other.length > one.length ? other : one);

function show(cell: Cell): string {
  const text = typeof cell === "number" ? number(cell) : plain(cell ?? "-");
  return text.length > MAX_CELL_LENGTH ? `${text.slice(0, MAX_CELL_LENGTH).replace(/\p{Cs}$/u, "")}…` : text;
}

/** What becomes of the last column where a line would be wider than the terminal. A pipe has no width. */
interface Fit {
  last?: "wrap" | "cut";
  width?: number;
}

/** Columns without borders. Numbers align right, and every cell is made safe for a terminal. */
export function table(head: string[], rows: Cell[][], { last, width = process.stdout.columns }: Fit = {}): string {
  const cells = [head.map((title) => title.toUpperCase()), ...rows].map((row) => row.map(show));
  const colAligns = head.map((_, column) => (rows.some((row) => typeof row[column] === "number") ? "right" : "left"));
  const widest = head.map((_, column) => cells.map((row) => row[column] ?? "").reduce(longer));
  const draw = (block: Table.Cell[][], colWidths: (number | null)[] = []): string[] => {
    const grid = new Table({ chars: CHARS, colAligns, colWidths, style: STYLE });
    grid.push(...block);
    return grid.toString().split("\n");
  };
  const others = widest.slice(0, -1);
  const room = width - (draw([[...others, "."]]).join("").length - 1);
  const isFitted = last !== undefined && room >= MIN_LAST_WIDTH && room < (widest.at(-1) ?? "").length;
  const wrapped = (content = ""): Table.Cell => {
    // Wrapping between words would cut off a word that is longer than the line.
    const wrapOnWordBoundary = content.split(" ").every((word) => word.length <= room);
    return { content, wordWrap: last === "wrap", wrapOnWordBoundary };
  };
  const lines: string[] = [];
  // The library's layout is quadratic, so it gets a block at a time. A row of the widest cells keeps them in line.
  for (let start = 0; start < cells.length; start += BLOCK_ROWS) {
    const block = cells.slice(start, start + BLOCK_ROWS).map((row) => [...row.slice(0, -1), wrapped(row.at(-1))]);
    lines.push(...draw([widest, ...block], isFitted ? [...others.map(() => null), room] : []).slice(1));
  }
  return lines.map((line) => line.trimEnd()).join("\n");
}

const MAX_PASSES = 40;
/** Passes in a row that found no new row, and still did not prove the listing whole. */
const MAX_FRUITLESS_PASSES = 8;

export interface Relistable<Row> {
  /** For the first pass. */
  pageSize: number;
  /** Reads the listing from its start. `pass` counts from 0. Put undefined in the place of a row that is not wanted. */
  pages(pageSize: number, pass: number): AsyncIterable<{ rows: (Row | undefined)[]; more: boolean; joined: boolean }>;
  /** What to throw when the rows never hold still. */
  keepsMoving(): Error;
  /** The list itself may hold an id twice, so a repeat alone does not show that another row was skipped. */
  mayRepeat?: boolean;
}

/**
 * Gives each row of a listing once, page by page, and fetches a page only when it is asked for. Paging is by offset, so
 * a row is skipped when others move between two requests. The listing is then read again, with the page edges
 * elsewhere, until a pass shows that nothing is missing.
 */
export async function* listEachOnce<Row extends { id: string }>(
  listing: Relistable<Row>,
): AsyncGenerator<{ rows: Row[]; more: boolean }> {
  const seen = new Relisting(listing.mayRepeat);
  // The service may cap the size that was asked for.
  let fullPage = 1;
  while (seen.passes < MAX_PASSES && seen.barren < MAX_FRUITLESS_PASSES) {
    const pass = seen.passes;
    const pageSize = pass === 0 ? listing.pageSize : shiftedPageSize(fullPage, pass);
    for await (const { rows, more, joined } of listing.pages(pageSize, pass)) {
      if (pass === 0) fullPage = Math.max(fullPage, rows.length);
      yield { rows: seen.take(rows, joined), more };
    }
    if (seen.endPass()) return;
  }
  throw listing.keepsMoving();
}

/** Cycles through sizes up to a tenth below a full page. Tiny pages have no room below, so they grow instead. */
function shiftedPageSize(fullPage: number, pass: number): number {
  return fullPage < 5 ? fullPage + (pass % 3) : fullPage - 1 - ((pass - 1) % Math.ceil(fullPage / 10 + 1));
}

/** Remembers the ids of one listing, and judges each pass over it. */
class Relisting {
  /** The passes that have ended. */
  passes = 0;
  /** How many of the last ones found no new row. */
  barren = 0;
  readonly #lastPassOf = new Map<string, number>();
  #seenBefore = 0;
  #allJoined = true;
  #hasRepeat = false;
  /** The length of the listing, as this pass found it. */
  #length = 0;

  constructor(private readonly mayRepeat = false) {}

  /** The page's rows that were not given before. */
  take<Row extends { id: string }>(rows: (Row | undefined)[], joined: boolean): Row[] {
    // A row that stands twice on one page has not moved.
    const distinct = new Map<string, Row>();
    for (const row of rows) if (row) distinct.set(row.id, row);
    const fresh: Row[] = [];
    for (const row of distinct.values()) {
      const lastPass = this.#lastPassOf.get(row.id);
      if (lastPass === undefined) fresh.push(row);
      if (lastPass === this.passes) this.#hasRepeat = true;
      // Pages overlap by one place. Where they do not join, that place is still there, and was counted before.
      if (joined || row !== rows[0]) this.#length++;
      this.#lastPassOf.set(row.id, this.passes);
    }
    this.#allJoined &&= joined;
    return fresh;
  }

  /** True if no row moved in this pass, or if it found nothing new and the ids seen fill the listing's length. */
  endPass(): boolean {
    const seen = this.#lastPassOf.size;
    // A first pass confirms nothing, even if it saw no wanted row.
    this.barren = this.passes > 0 && seen === this.#seenBefore ? this.barren + 1 : 0;
    const heldStill = this.#allJoined && !this.#hasRepeat;
    const isFilled = seen >= this.#length || (this.mayRepeat && this.#allJoined);
    this.passes++;
    this.#seenBefore = seen;
    [this.#allJoined, this.#hasRepeat, this.#length] = [true, false, 0];
    return heldStill || (this.barren > 0 && isFilled);
  }
}

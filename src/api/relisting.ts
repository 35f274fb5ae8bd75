const MAX_PASSES = 40;
/** Passes in a row that found no new row, and still did not prove the listing whole. */
const MAX_FRUITLESS_PASSES = 8;

interface Relistable<Row> {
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
  const lastPassOf = new Map<string, number>();
  // The service may cap the size that was asked for.
  let fullPage = 1;
  for (let pass = 0, fruitless = 0; pass < MAX_PASSES && fruitless < MAX_FRUITLESS_PASSES; pass++) {
    const seenBefore = lastPassOf.size;
    let allJoined = true;
    let hasRepeat = false;
    let length = 0;
    const pageSize = pass === 0 ? listing.pageSize : shiftedPageSize(fullPage, pass);
    for await (const { rows, more, joined } of listing.pages(pageSize, pass)) {
      if (pass === 0) fullPage = Math.max(fullPage, rows.length);
      // A row that stands twice on one page has not moved.
      const distinct = new Map<string, Row>();
      for (const row of rows) if (row) distinct.set(row.id, row);
      const fresh: Row[] = [];
      for (const row of distinct.values()) {
        const lastPass = lastPassOf.get(row.id);
        if (lastPass === undefined) fresh.push(row);
        if (lastPass === pass) hasRepeat = true;
        // Pages overlap by one place. Where they do not join, that place is still there, and was counted before.
        if (joined || row !== rows[0]) length++;
        lastPassOf.set(row.id, pass);
      }
      allJoined &&= joined;
      yield { rows: fresh, more };
    }
    // No row moved during this pass.
    if (allJoined && !hasRepeat) return;
    // A first pass confirms nothing, even if it saw no wanted row.
    fruitless = pass > 0 && lastPassOf.size === seenBefore ? fruitless + 1 : 0;
    // Nothing was new, and the ids seen fill the length that this pass found.
    if (fruitless > 0 && (lastPassOf.size >= length || (listing.mayRepeat && allJoined))) return;
  }
  throw listing.keepsMoving();
}

/** Cycles through sizes up to a tenth below a full page. Tiny pages have no room below, so they grow instead. */
function shiftedPageSize(fullPage: number, pass: number): number {
  return fullPage < 5 ? fullPage + (pass % 3) : fullPage - 1 - ((pass - 1) % Math.ceil(fullPage / 10 + 1));
}

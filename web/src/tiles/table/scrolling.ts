/**
 * The arithmetic of a table that is taller than a browser can make an element.
 *
 * The scrollbar runs over at most MAX_SLOTS slots, and slot `s` shows row `s + skipped`. The wheel and the keys leave
 * `skipped` alone, so they move row by row. A drag of the scrollbar sets it in proportion.
 */

export const ROW_PIXELS = 34;
export const MAX_SLOTS = 50_000;
/** So near either end, slots are the first or the last rows themselves. */
const EDGE_SLOTS = 1000;

export const PAGE_ROWS = 500;
const PAGE_STRIDE = 100;
const PAGE_MARGIN = 60;

export const slotsFor = (total: number) => Math.min(total, MAX_SLOTS);

function share(position: number, length: number, total: number): number {
  const fraction = (position - EDGE_SLOTS) / (length - 2 * EDGE_SLOTS);
  return total <= MAX_SLOTS ? 0 : Math.round(Math.min(Math.max(fraction, 0), 1) * (total - MAX_SLOTS));
}

/** The rows to skip when the scrollbar is dragged to this slot. */
export const skippedAtSlot = (slot: number, total: number) => share(slot, MAX_SLOTS, total);

/** The rows to skip so that the scrollbar stands where this row belongs. */
export const skippedAtRow = (row: number, total: number) => share(row, total, total);

/** The offset of a live page that holds these rows with some to spare. It is `current` for as long as that will do. */
export function pageOffset(first: number, last: number, total: number, current: number): number {
  const [from, to] = [Math.max(first - PAGE_MARGIN, 0), Math.min(last + 1 + PAGE_MARGIN, total)];
  if (total <= PAGE_ROWS) return 0;
  if (current <= from && to <= current + PAGE_ROWS) return current;
  // Round offsets let viewers share viewsets.
  return Math.max(Math.round((first + last - PAGE_ROWS) / 2 / PAGE_STRIDE) * PAGE_STRIDE, 0);
}

import type { Row } from "../live/rows";
import type { Page } from "../live/viewset";
import { comparator } from "../values/kinds";

/**
 * The rows in the order to list them. A view without ORDER BY is sorted by its columns, left to right, if the page
 * holds all of it. Sorting a part would move rows between one page and the next.
 */
export function listed({ rows, columns, ordered, total }: Page): readonly Row[] {
  if (ordered || rows.length < total) return rows;
  const comparators = columns.map(comparator);
  return rows.toSorted((a, b) => {
    for (const [index, compare] of comparators.entries()) {
      const order = compare(a.values[index] ?? null, b.values[index] ?? null);
      if (order !== 0) return order;
    }
    return a.id - b.id;
  });
}

/** What a column's type means for ordering and plotting its values. */

import type { Column, Value } from "../api/types";

export function isNumeric({ type }: Pick<Column, "type">): boolean {
  return type === "integer" || type === "float" || type.startsWith("decimal");
}

export function isTemporal({ type }: Column): boolean {
  return type === "date" || type === "timestamp";
}

/** Milliseconds since 1970, taking a date as its midnight in UTC. NaN for infinite or far-off ones. */
export function instant(text: string): number {
  return /^\d{4}-/.test(text) ? Date.parse(text) : Number.NaN;
}

/** Where a value lies on an axis, or null when it lies nowhere: NULL, NaN, an infinity, text. */
export function coordinate(value: Value | undefined, column: Column): number | null {
  if (value === null || value === undefined || value === "") return null;
  const number = isTemporal(column) ? instant(String(value)) : Number(value);
  return Number.isFinite(number) ? number : null;
}

export function plainText(value: Value): string {
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

const naturally = new Intl.Collator("en", { numeric: true }).compare;

/** Ascending, with NaN and then NULL last, as in SQL. */
export function comparator(column: Column): (a: Value, b: Value) => number {
  const numberOf = isTemporal(column)
    ? (value: Value) => instant(String(value))
    : isNumeric(column)
      ? Number
      : undefined;
  return (a, b) => {
    if (a === b) return 0;
    if (a === null || b === null) return a === null ? 1 : -1;
    if (!numberOf) return naturally(plainText(a), plainText(b));
    const [x, y] = [numberOf(a), numberOf(b)];
    if (Number.isNaN(x) || Number.isNaN(y)) return Number(Number.isNaN(x)) - Number(Number.isNaN(y));
    if (x !== y) return x < y ? -1 : 1;
    // They differ only in digits that a double cannot hold.
    const [first, second] = [plainText(a), plainText(b)].map((text) => text.replace(/Z$/, "")) as [string, string];
    return (first < second ? -1 : 1) * (x < 0 && !isTemporal(column) ? -1 : 1);
  };
}

import type { Column, Value } from "../api/types";
import { isNumeric, plainText } from "./kinds";
import { formatNumber, type NumberStyle, plainNumber } from "./numbers";
import { formatTimestamp } from "./times";

export const NULL_TEXT = "—";

/** Any value as text. A number takes `style`, or without one stays bare. */
export function formatValue(value: Value, column: Column, timezone: string, style?: NumberStyle): string {
  if (value === null) return NULL_TEXT;
  if (column.type === "timestamp") return formatTimestamp(String(value), timezone);
  if (!isNumeric(column)) return plainText(value);
  return style ? formatNumber(String(value), column.type, style) : plainNumber(String(value), column.type);
}

/** A value that names a bar, a slice or a series, where a blank would look like a fault. */
export function formatLabel(value: Value, column: Column, timezone: string): string {
  if (value === null) return "(null)";
  return value === "" ? "(empty)" : formatValue(value, column, timezone);
}

/** `placed_at` as `Placed at`. A name that someone has styled already stays as it is. */
export function heading(name: string): string {
  if (!/^\p{Ll}[\p{Ll}\d_]*$/u.test(name)) return name;
  return name.replaceAll("_", " ").replace(/^./u, (first) => first.toUpperCase());
}

/** A reader's own sorting and filtering of a table. The server does both, so they cover rows that are not loaded. */

import { useState } from "preact/hooks";
import type { Column } from "../../api/types";
import type { Filter, Sort } from "../../live/protocol";
import { isNumeric, isTemporal } from "../../values/kinds";

interface Chosen {
  order: Sort[];
  filter: Filter[];
  /** The column whose filter is being written. */
  editing?: Column;
}

export interface Arrangement extends Chosen {
  change(to: Partial<Chosen>): void;
}

export const UNARRANGED: Chosen = { order: [], filter: [], editing: undefined };

/** It starts afresh for another view. */
export function useArrangement(view: string): Arrangement {
  const [held, setHeld] = useState({ view, chosen: UNARRANGED });
  const chosen = held.view === view ? held.chosen : UNARRANGED;
  return { ...chosen, change: (to) => setHeld({ view, chosen: { ...chosen, ...to } }) };
}

/** A column goes from ascending to descending to unsorted. `adding` keeps the other columns. */
export function sortedBy(order: Sort[], column: string, adding: boolean): Sort[] {
  const old = order.find((sort) => sort.column === column);
  const next = old?.descending ? [] : [{ column, descending: old !== undefined }];
  if (!adding) return next;
  return old ? order.flatMap((sort) => (sort === old ? next : [sort])) : [...order, ...next];
}

/** Filters on one column add up, as the two ends of a range do, unless they have the same operator. */
export function filteredBy(filters: Filter[], added: Filter): Filter[] {
  return [...filters.filter(({ column, op }) => column !== added.column || op !== added.op), added];
}

export const OPERATORS: Record<Filter["op"], string> = {
  contains: "contains",
  "=": "=",
  "<>": "≠",
  ">": ">",
  ">=": "≥",
  "<": "<",
  "<=": "≤",
  null: "has no value",
  "not null": "has a value",
};

export const takesValue = (op: Filter["op"]) => op !== "null" && op !== "not null";

/** The likeliest comes first. */
export function operatorsFor(column: Column): [Filter["op"], ...Filter["op"][]] {
  if (column.type === "text") return ["contains", "=", "<>", "null", "not null"];
  if (column.type === "boolean") return ["=", "null", "not null"];
  if (isNumeric(column) || isTemporal(column)) return [">=", ">", "<=", "<", "=", "<>", "null", "not null"];
  return ["not null", "null"];
}

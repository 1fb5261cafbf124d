/** Which of a view's columns a tile uses, where its definition leaves that open. */

import type { Column, Tile } from "../api/types";
import { isNumeric, isTemporal } from "../values/kinds";

export interface Placed extends Column {
  index: number;
}

export interface Roles {
  x?: Placed;
  y: Placed[];
  series?: Placed;
}

type Choice = Pick<Tile, "chart" | "x" | "y" | "series">;

/** Throws when the view lacks a column that the tile names. */
export function rolesOf(tile: Choice, columns: Column[]): Roles {
  const placed = columns.map((column, index) => ({ ...column, index }));
  const named = (name: string): Placed => {
    const found =
      placed.find((column) => column.name === name) ??
      placed.find((column) => column.name.toLowerCase() === name.toLowerCase());
    if (!found) throw new Error(`The view has no column "${name}".`);
    return found;
  };
  const series = tile.series === null ? undefined : named(tile.series);
  const given = tile.y.map(named);
  const free = placed.filter((column) => column !== series && !given.includes(column));

  if (tile.chart === "number" || tile.chart === "table") {
    const measure = tile.chart === "number" ? (free.find(isNumeric) ?? free[0]) : free.findLast(isNumeric);
    return { y: given.length > 0 || !measure ? given : [measure] };
  }
  const x = tile.x === null ? defaultX(tile, free) : named(tile.x);
  const numbers = free.filter((column) => column !== x && isNumeric(column));
  const y = given.length > 0 ? given : numbers.slice(0, series || tile.chart === "pie" ? 1 : undefined);
  if (y.length === 0) throw new Error("The view has no column of numbers to draw. Name one as y.");
  return { x, y, series };
}

function defaultX(tile: Choice, free: Placed[]): Placed | undefined {
  const time = tile.chart === "line" ? free.find(isTemporal) : undefined;
  const spareNumber = tile.y.length > 0 || free.length > 1 ? free[0] : undefined;
  return time ?? free.find((column) => !isNumeric(column)) ?? spareNumber;
}

/** A view's rows arranged for a chart: points along x, each with a value for every series. Nothing is added up. */

import type { Tile, Value } from "../../api/types";
import type { Page } from "../../live/viewset";
import { comparator, coordinate, isNumeric, isTemporal, plainText } from "../../values/kinds";
import { count, grouped } from "../../values/numbers";
import { formatLabel, formatValue, heading } from "../../values/text";
import { type Placed, type Roles, rolesOf } from "../columns";

export const MAX_SERIES = 8;
export const MAX_NAMED_BARS = 40;
export const MAX_BARS = 1000;

export interface Series {
  name: string;
  column: Placed;
}

export interface Point {
  x: Value;
  /** By series. Undefined where the view has no such row. */
  values: (Value | undefined)[];
}

export interface Plot {
  x: Placed;
  /** Whether x is a number or a time. */
  continuous: boolean;
  series: Series[];
  points: Point[];
  /** What the chart leaves out. */
  notes: string[];
  label(point: Point): string;
  text(point: Point, series: number): string;
}

const ROW_NUMBER: Placed = { name: "row", type: "integer", index: -1 };

export function plotOf(tile: Tile, page: Page, timezone: string): Plot {
  const roles = rolesOf(tile, page.columns);
  const x = roles.x ?? ROW_NUMBER;
  const notes =
    page.rows.length < page.total
      ? [`Drawn from ${grouped(String(page.rows.length))} of ${count(page.total, "row")}`]
      : [];
  const groups = groupsOf(page, roles, notes);
  const series = groups.flatMap((group) =>
    roles.y.map((column) => ({
      column,
      name: roles.series ? formatLabel(group, roles.series, timezone) : heading(column.name),
    })),
  );
  const plot: Plot = {
    x,
    continuous: isNumeric(x) || isTemporal(x),
    series,
    points: pointsOf(page, roles, groups),
    notes,
    label: (point) => formatLabel(point.x, x, timezone),
    text: ({ values }, index) => formatValue(values[index] ?? null, series[index]?.column ?? x, timezone, tile),
  };
  if (tile.chart === "line") arrangeLine(plot, page.ordered);
  if (tile.chart === "bar") arrangeBars(plot, page.ordered);
  const undrawn = plot.points
    .flatMap(({ values }) => values)
    .filter((value) => /^(NaN|-?Infinity)$/.test(String(value)));
  if (undrawn.length > 0) notes.push(`${count(undrawn.length, "NaN or infinite value")} not drawn`);
  return plot;
}

/** The height of a point's bar or line in one series. */
export function heightOf({ values }: Point, series: number): number | null {
  return coordinate(values[series], ROW_NUMBER);
}

/** The `most` items of the greatest size, in the order that they had. */
export function largest<Item>(items: Item[], most: number, size: (item: Item) => number): Item[] {
  if (items.length <= most) return items;
  const sized = items.map((item, index) => ({ item, index, size: size(item) }));
  return sized
    .sort((a, b) => b.size - a.size)
    .slice(0, most)
    .sort((a, b) => a.index - b.index)
    .map(({ item }) => item);
}

export function sortByX(points: Point[], x: Placed): Point[] {
  const compare = comparator(x);
  return points.sort((a, b) => compare(a.x, b.x));
}

const identity = (value: Value) => (value !== null && typeof value === "object" ? plainText(value) : value);

/** The values of the `series` column that get a bar or a line, sorted, so that each keeps its colour. */
function groupsOf({ rows }: Page, { series, y }: Roles, notes: string[]): Value[] {
  if (!series) return [null];
  const sizes = new Map<Value, number>();
  for (const { values } of rows) {
    const group = identity(values[series.index] ?? null);
    const size = y.reduce((sum, column) => sum + Math.abs(coordinate(values[column.index], column) ?? 0), 0);
    sizes.set(group, (sizes.get(group) ?? 0) + size);
  }
  if (sizes.size > MAX_SERIES) notes.push(`The ${MAX_SERIES} largest of ${count(sizes.size, "series", "series")}`);
  return largest([...sizes.keys()], MAX_SERIES, (group) => sizes.get(group) ?? 0).sort(comparator(series));
}

function pointsOf({ rows }: Page, { x, y, series }: Roles, groups: Value[]): Point[] {
  const points: Point[] = [];
  const latest = new Map<Value, Point>();
  for (const [position, { values }] of rows.entries()) {
    const start = y.length * (series ? groups.indexOf(identity(values[series.index] ?? null)) : 0);
    if (start < 0) continue;
    const at = x ? identity(values[x.index] ?? null) : position + 1;
    let point = latest.get(at);
    // A row that repeats an x gets a point of its own.
    if (!point || point.values[start] !== undefined) {
      point = { x: at, values: [] };
      points.push(point);
      latest.set(at, point);
    }
    for (const [index, column] of y.entries()) point.values[start + index] = values[column.index] ?? null;
  }
  return points;
}

function arrangeLine(plot: Plot, ordered: boolean): void {
  if (!plot.continuous) {
    if (!ordered) sortByX(plot.points, plot.x);
    return;
  }
  const placed = plot.points.flatMap((point) => {
    const at = coordinate(point.x, plot.x);
    return at === null ? [] : [{ at, point }];
  });
  const lost = plot.points.length - placed.length;
  if (lost > 0) plot.notes.push(`${count(lost, "point")} with no ${plot.x.name} not drawn`);
  plot.points = placed.sort((a, b) => a.at - b.at).map(({ point }) => point);
}

function arrangeBars(plot: Plot, ordered: boolean): void {
  const { points, x, series, continuous } = plot;
  const most = continuous ? MAX_BARS : MAX_NAMED_BARS;
  const cut = (which: string) => {
    if (points.length > most) plot.notes.push(`The ${which} of ${count(points.length, "category", "categories")}`);
  };
  if (ordered) {
    cut(`first ${grouped(String(most))}`);
    plot.points = points.slice(0, most);
    // `ORDER BY time DESC LIMIT n` is how SQL asks for the latest. Time still runs from left to right.
    const compare = comparator(x);
    const falling = plot.points.every(
      (point, index) => index === 0 || compare(point.x, points[index - 1]?.x ?? null) <= 0,
    );
    if (isTemporal(x) && falling) plot.points.reverse();
  } else if (continuous) {
    cut(`last ${grouped(String(most))}`);
    plot.points = sortByX(points, x).slice(-most);
  } else {
    cut(`${most} largest`);
    const size = (point: Point) => series.reduce((sum, _, index) => sum + Math.abs(heightOf(point, index) ?? 0), 0);
    plot.points = sortByX(largest(points, most, size), x);
  }
}

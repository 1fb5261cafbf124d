import type { Tile } from "../../api/types";
import { count, formatNumber } from "../../values/numbers";
import { heightOf, largest, MAX_SERIES, type Plot, sortByX } from "./plot";

export interface Slice {
  name: string;
  text: string;
  share: number;
  /** The palette's colour, or undefined for the slice that holds the rest. */
  colour?: number;
}

/** The largest parts of a whole, and one slice for the rest. Colours go by name, so they survive a change of rank. */
export function slicesOf(plot: Plot, tile: Tile, ordered: boolean): { slices: Slice[]; notes: string[] } {
  const size = (point: Plot["points"][number]) => heightOf(point, 0) ?? 0;
  const sum = (points: Plot["points"]) => points.reduce((total, point) => total + size(point), 0);
  const parts = plot.points.filter((point) => (heightOf(point, 0) ?? -1) >= 0);
  const named = largest(parts, parts.length > MAX_SERIES ? MAX_SERIES - 1 : MAX_SERIES, size);
  const byName = sortByX([...named], plot.x);
  const whole = sum(parts) || 1;

  const slices: Slice[] = (ordered ? named : byName).map((point) => ({
    name: plot.label(point),
    text: plot.text(point, 0),
    share: size(point) / whole,
    colour: byName.indexOf(point),
  }));
  const rest = parts.filter((point) => !named.includes(point));
  if (rest.length > 0) {
    const text = formatNumber(sum(rest), "float", tile);
    slices.push({ name: count(rest.length, "other"), text, share: sum(rest) / whole });
  }
  const negative = plot.points.filter((point) => size(point) < 0).length;
  return {
    slices,
    notes: negative > 0 ? [...plot.notes, `${count(negative, "negative value")} not drawn`] : plot.notes,
  };
}

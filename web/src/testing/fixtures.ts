import type { Tile, Value } from "../api/types";
import type { Page } from "../live/viewset";

/** Whole numbers below a bound, the same for the same seed. */
export function seeded(seed: number): (below: number) => number {
  let state = seed * 7919 + 1;
  return (below) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % below;
  };
}

export function tileOf(options: Partial<Tile>): Tile {
  const unset = { x: null, y: [], series: null, width: null, height: null, currency: null, parameters: [] };
  return { title: "Tile", view: "view", chart: "table", format: "auto", ...unset, ...options };
}

export function pageOf(types: Record<string, string>, rows: Value[][], options: Partial<Page> = {}): Page {
  return {
    columns: Object.entries(types).map(([name, type]) => ({ name, type })),
    rows: rows.map((values, id) => ({ id, values })),
    ordered: false,
    offset: 0,
    total: rows.length,
    generation: 1,
    ...options,
  };
}

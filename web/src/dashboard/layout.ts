/** Sizes on the 12-column grid. Tiles keep their order; those without a size stretch to fill their row. */

import type { Chart, Tile } from "../api/types";

export interface Size {
  width: number;
  height: number;
}

type Sized = Pick<Tile, "chart" | "width" | "height">;
type Cell = Size & { tile: Sized };

const COLUMNS = 12;
const NUMBERS_IN_A_ROW = 4;

const SMALLEST: Record<Chart, Size> = {
  number: { width: 3, height: 1 },
  bar: { width: 6, height: 3 },
  line: { width: 6, height: 3 },
  pie: { width: 4, height: 3 },
  table: { width: 6, height: 4 },
};

export function layOut(tiles: Sized[]): Size[] {
  const rows: Cell[][] = [];
  for (const [index, tile] of tiles.entries()) {
    const width = tile.width ?? (tile.chart === "number" ? numberWidth(tiles, index) : SMALLEST[tile.chart].width);
    const cell = { tile, width, height: tile.height ?? SMALLEST[tile.chart].height };
    const row = rows.at(-1);
    if (row && joins(row, cell)) row.push(cell);
    else rows.push([cell]);
  }
  return rows.flatMap(filled);
}

const isFreeNumber = (tile?: Sized) => tile?.chart === "number" && tile.width === null;
const used = (row: Cell[]) => row.reduce((sum, { width }) => sum + width, 0);

/** Shares a run of numbers evenly between rows: five make three and two, not four and one. */
function numberWidth(tiles: Sized[], index: number): number {
  let [first, last] = [index, index];
  while (isFreeNumber(tiles[first - 1])) first--;
  while (isFreeNumber(tiles[last + 1])) last++;
  const run = last - first + 1;
  return run <= NUMBERS_IN_A_ROW ? SMALLEST.number.width : COLUMNS / Math.ceil(run / Math.ceil(run / NUMBERS_IN_A_ROW));
}

/** Unless widths ask for it, short numbers do not stand beside tall charts. */
function joins(row: Cell[], cell: Cell): boolean {
  const clash = (other: Cell) =>
    other.tile.width === null && (other.tile.chart === "number") !== (cell.tile.chart === "number");
  return used(row) + cell.width <= COLUMNS && !row.some(clash);
}

function filled(row: Cell[]): Size[] {
  const free = row.filter(({ tile }) => tile.width === null);
  const notPies = free.filter(({ tile }) => tile.chart !== "pie");
  const growing = notPies.length > 0 ? notPies : free;
  for (let spare = COLUMNS - used(row); spare > 0 && growing.length > 0; spare--) {
    growing.reduce((narrowest, cell) => (cell.width < narrowest.width ? cell : narrowest)).width++;
  }
  const tallest = Math.max(...row.map(({ height }) => height));
  return row.map(({ tile, width }) => ({ width, height: tile.height ?? tallest }));
}

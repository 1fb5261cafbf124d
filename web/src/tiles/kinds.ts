import type { ComponentType } from "preact";
import type { Chart } from "../api/types";
import { AxisChart } from "./charts/AxisChart";
import { PieChart } from "./charts/PieChart";
import { NumberTile } from "./NumberTile";
import { PAGE_ROWS } from "./table/scrolling";
import { type TableControls, TableTile } from "./table/TableTile";
import type { TileProps } from "./types";

export interface Kind {
  Body: ComponentType<TileProps & TableControls>;
  /** The size of its live page. */
  rows: number;
  /** Drawn on a canvas, so its rows are offered as a table too. */
  canvas?: boolean;
}

const CHART_ROWS = 10_000;

export const KINDS: Record<Chart, Kind> = {
  number: { Body: NumberTile, rows: 100 },
  table: { Body: TableTile, rows: PAGE_ROWS },
  bar: { Body: AxisChart, rows: CHART_ROWS, canvas: true },
  line: { Body: AxisChart, rows: CHART_ROWS, canvas: true },
  pie: { Body: PieChart, rows: CHART_ROWS, canvas: true },
};

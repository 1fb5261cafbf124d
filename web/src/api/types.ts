/** The shapes of the server's replies. */

/** Decimals, integers beyond 2^53, NaN and infinities come as strings; lists and structs as JSON. */
export type Value = string | number | boolean | null | object;

export interface Column {
  name: string;
  type: string;
}

export interface Session {
  user: string;
  role: string;
}

export type Chart = "table" | "number" | "bar" | "line" | "pie";
export type NumberFormat = "auto" | "integer" | "compact" | "percent" | "currency" | "duration";

export interface Tile {
  title: string;
  view: string;
  chart: Chart;
  x: string | null;
  y: string[];
  series: string | null;
  width: number | null;
  height: number | null;
  format: NumberFormat;
  currency: string | null;
  /** The names that its view takes. */
  parameters: string[];
}

export type Scalar = string | number | boolean | null;

export interface Parameter {
  type: string;
  default: Scalar;
  required: boolean;
}

interface DashboardHeading {
  name: string;
  title: string;
  description: string | null;
  toolbox: string;
}

export interface DashboardSummary extends DashboardHeading {
  tiles: number;
}

export interface Dashboard extends DashboardHeading {
  timezone: string;
  parameters: Record<string, Parameter>;
  tiles: Tile[];
}

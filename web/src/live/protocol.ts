/** The messages of /api/live. */

import type { Column, Scalar, Value } from "../api/types";

export interface Sort {
  column: string;
  descending: boolean;
}

export interface Filter {
  column: string;
  op: "=" | "<>" | "<" | "<=" | ">" | ">=" | "contains" | "null" | "not null";
  value?: string;
}

export interface Query {
  view: string;
  parameters: Record<string, Scalar>;
  offset: number;
  limit: number;
  order?: Sort[];
  filter?: Filter[];
}

export type ClientMessage = ({ open: string; resume?: { viewset: string; index: number } } & Query) | { close: string };

export type ChangeRecord =
  [action: "insert" | "update", id: number, values: Value[], position?: number] | [action: "delete", id: number];

export interface Snapshot {
  type: "snapshot";
  viewset: string;
  index: number;
  commit: number;
  total: number;
  offset: number;
  ordered: boolean;
  columns: Column[];
  rows: [id: number, values: Value[]][];
}

export interface Changes {
  type: "changes";
  viewset: string;
  since: number;
  index: number;
  commit: number;
  total: number;
  records: ChangeRecord[];
}

export type ServerMessage =
  | Snapshot
  | Changes
  | { type: "opened"; request: string; viewset: string }
  | { type: "progress"; commit: number; stale: string[] }
  | { type: "error"; request?: string; viewset?: string; code: string; message: string }
  | { type: "deployed" };

/** The close code for a session that has ended. */
export const SESSION_ENDED = 4401;

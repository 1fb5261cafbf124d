/**
 * The rows of one viewset's live page. Change lists are folded in as they arrive and never queued, so memory
 * follows the page, whether or not anything is being drawn.
 */

import type { Value } from "../api/types";
import type { ChangeRecord, Snapshot } from "./protocol";

export interface Row {
  readonly id: number;
  readonly values: Value[];
  /** When a change list inserted it, by `performance.now()`. */
  readonly insertedAt?: number;
}

export interface Rows {
  apply(records: ChangeRecord[]): void;
  list(): readonly Row[];
}

export function rowsOf(snapshot: Snapshot): Rows {
  const rows = snapshot.rows.map(([id, values]) => ({ id, values }));
  return snapshot.ordered ? new OrderedRows(rows) : new UnorderedRows(rows);
}

function written(action: "insert" | "update", id: number, values: Value[]): Row {
  return action === "insert" ? { id, values, insertedAt: performance.now() } : { id, values };
}

/** Listed by id, which is the order in which the server cuts such a view into pages. */
class UnorderedRows implements Rows {
  private readonly byId: Map<number, Row>;

  constructor(rows: Row[]) {
    this.byId = new Map(rows.map((row) => [row.id, row]));
  }

  apply(records: ChangeRecord[]): void {
    for (const [action, id, values] of records) {
      if (action === "delete") this.byId.delete(id);
      else this.byId.set(id, written(action, id, values));
    }
  }

  list(): Row[] {
    return [...this.byId.values()].sort((a, b) => a.id - b.id);
  }
}

const BLOCK_ROWS = 128;

/** Rows lie in short blocks, so that moving one shifts a block and not the whole page. */
class OrderedRows implements Rows {
  private blocks: Row[][] = [[]];
  private readonly blockOf = new Map<number, Row[]>();

  constructor(rows: Row[]) {
    for (let start = 0; start < rows.length; start += BLOCK_ROWS) {
      this.blocks.push(this.adopt(rows.slice(start, start + BLOCK_ROWS)));
    }
  }

  apply(records: ChangeRecord[]): void {
    const placed: [position: number, row: Row][] = [];
    for (const [action, id, values, position = 0] of records) {
      this.remove(id);
      if (action !== "delete") placed.push([position, written(action, id, values)]);
    }
    for (const [position, row] of placed.sort(([a], [b]) => a - b)) this.insert(position, row);
    this.blocks = this.blocks.filter((block, index) => index === 0 || block.length > 0);
  }

  list(): Row[] {
    return this.blocks.flat();
  }

  private remove(id: number): void {
    const block = this.blockOf.get(id);
    block?.splice(
      block.findIndex((row) => row.id === id),
      1,
    );
    this.blockOf.delete(id);
  }

  private insert(position: number, row: Row): void {
    let rest = position;
    for (const [index, block] of this.blocks.entries()) {
      if (rest <= block.length) {
        block.splice(rest, 0, row);
        this.blockOf.set(row.id, block);
        if (block.length >= 2 * BLOCK_ROWS) this.blocks.splice(index + 1, 0, this.adopt(block.splice(BLOCK_ROWS)));
        return;
      }
      rest -= block.length;
    }
  }

  private adopt(block: Row[]): Row[] {
    for (const row of block) this.blockOf.set(row.id, block);
    return block;
  }
}

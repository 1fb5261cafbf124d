import type { Column } from "../api/types";
import type { Changes, Snapshot } from "./protocol";
import { type Row, type Rows, rowsOf } from "./rows";

/** A viewset's live page at one commit. It never changes, so its identity says whether to draw again. */
export interface Page {
  readonly columns: Column[];
  readonly rows: readonly Row[];
  readonly ordered: boolean;
  readonly offset: number;
  /** The rows of the whole view. */
  readonly total: number;
  /** Row ids can be compared only between pages with the same generation. */
  readonly generation: number;
}

let generations = 0;

/** The browser's copy of a viewset: its last snapshot with the change lists since. */
export class Viewset {
  index = 0;
  private held?: Omit<Page, "rows"> & { rows: Rows };
  private drawn?: Page;

  constructor(readonly id: string) {}

  get loaded(): boolean {
    return this.held !== undefined;
  }

  replace(snapshot: Snapshot): void {
    const { columns, ordered, offset, total } = snapshot;
    this.held = { columns, ordered, offset, total, rows: rowsOf(snapshot), generation: ++generations };
    this.index = snapshot.index;
    this.drawn = undefined;
  }

  /** False when the change list does not follow on from what is held. */
  advance(changes: Changes): boolean {
    // Two requests that resume one viewset may each bring the lists that were missed.
    if (this.held && changes.index <= this.index) return true;
    if (!this.held || changes.since !== this.index) return false;
    this.held.rows.apply(changes.records);
    this.held = { ...this.held, total: changes.total };
    this.index = changes.index;
    this.drawn = undefined;
    return true;
  }

  page(): Page | undefined {
    this.drawn ??= this.held && { ...this.held, rows: this.held.rows.list() };
    return this.drawn;
  }
}

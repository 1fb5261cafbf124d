import "./table.css";
import { useEffect, useLayoutEffect, useMemo } from "preact/hooks";
import type { Column } from "../../api/types";
import type { Row } from "../../live/rows";
import { isNumeric, isTemporal, plainText } from "../../values/kinds";
import { count } from "../../values/numbers";
import { formatValue } from "../../values/text";
import { rolesOf } from "../columns";
import { listed } from "../order";
import type { TileProps } from "../types";
import type { Arrangement } from "./arrangement";
import { HeaderCell } from "./HeaderCell";
import { pageOffset, ROW_PIXELS } from "./scrolling";
import { type CellText, TableRow } from "./TableRow";
import { useVirtualRows } from "./useVirtualRows";

/** Lets a drag of the scrollbar pass over pages without opening each. */
const MOVE_DELAY_MS = 60;
const WIDEST_CHARACTERS = 40;
const LONGEST_TEXT = 1000;

export interface TableControls {
  /** Absent while a page is on its way. */
  movePage?: (offset: number) => void;
  arrangement: Arrangement;
  /** Changes when the page is that of other parameters, or another order or filter. */
  subject: string;
}

export function TableTile({ tile, page, timezone, movePage, arrangement, subject }: TileProps & TableControls) {
  const { columns, total, offset } = page;
  const { scroller, first, length, above, below } = useVirtualRows(total);
  const rows = useMemo(() => listed(page), [page]);
  useLayoutEffect(() => void scroller.current?.scrollTo({ top: 0 }), [subject]);

  const wanted = length > 0 ? pageOffset(first, first + length - 1, total, offset) : offset;
  const moving = wanted !== offset && movePage !== undefined;
  useEffect(() => {
    if (!moving) return;
    const timer = setTimeout(() => movePage(wanted), MOVE_DELAY_MS);
    return () => clearTimeout(timer);
  }, [moving, wanted]);

  const styled = new Set(tile.format === "auto" ? [] : rolesOf(tile, columns).y.map(({ index }) => index));
  const cellsOf = ({ values }: Row): CellText[] =>
    columns.map((column, index) => {
      const value = values[index] ?? null;
      return {
        text: clipped(formatValue(value, column, timezone, styled.has(index) ? tile : undefined)),
        exact: value === null ? "NULL" : clipped(plainText(value)),
        class: value === null ? `${classOf(column)} null` : classOf(column),
      };
    });
  const shown = Array.from({ length }, (_, index) => {
    const row = rows[first + index - offset];
    return { position: first + index, row, cells: row ? cellsOf(row) : [] };
  });

  const repeated = useMemo(() => repeatedNames(columns), [columns]);
  // Columns only ever widen, so that they hold still while rows come and go.
  const widths = useMemo(() => columns.map(() => 0), [JSON.stringify(columns)]);
  for (const { cells } of shown) {
    for (const [index, { text }] of cells.entries()) {
      widths[index] = Math.max(widths[index] ?? 0, Math.min(text.length, WIDEST_CHARACTERS));
    }
  }

  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls what has the focus */}
      <section class="table-scroller" ref={scroller} tabIndex={0} aria-label={`Rows of ${tile.title}`}>
        <table aria-rowcount={total + 1} style={{ "--row": `${ROW_PIXELS}px` }}>
          <thead>
            <tr aria-rowindex={1}>
              {columns.map((column, index) => (
                <HeaderCell
                  key={index}
                  column={column}
                  class={classOf(column)}
                  characters={widths[index]}
                  timezone={timezone}
                  arrangement={repeated.has(column.name.toLowerCase()) ? undefined : arrangement}
                />
              ))}
            </tr>
          </thead>
          <tbody style={{ "--above": `${above}px`, "--below": `${below}px` }}>
            {shown.map(({ position, row, cells }) =>
              row ? (
                <TableRow
                  key={`${page.generation} ${row.id}`}
                  position={position}
                  cells={cells}
                  insertedAt={row.insertedAt}
                />
              ) : (
                <tr key={position} class="placeholder" aria-rowindex={position + 2}>
                  <td colSpan={columns.length} aria-label="Loading" />
                </tr>
              ),
            )}
          </tbody>
        </table>
      </section>
      <footer class="tile-note">{count(total, "row")}</footer>
    </>
  );
}

function repeatedNames(columns: Column[]): Set<string> {
  const names = columns.map(({ name }) => name.toLowerCase());
  return new Set(names.filter((name, index) => names.indexOf(name) < index));
}

function classOf(column: Column): string {
  return isNumeric(column) ? "numeric" : isTemporal(column) ? "temporal" : "text";
}

function clipped(text: string): string {
  return text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text;
}

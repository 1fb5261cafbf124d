import { useLayoutEffect, useRef } from "preact/hooks";
import { reducedMotion, token } from "../../app/theme";

const FLASH_MS = 900;

export interface CellText {
  text: string;
  /** The value as the server sent it. */
  exact: string;
  class: string;
}

interface Props {
  position: number;
  cells: CellText[];
  insertedAt?: number;
}

export function TableRow({ position, cells, insertedAt }: Props) {
  const row = useRef<HTMLTableRowElement>(null);
  const before = useRef<CellText[]>(undefined);
  useLayoutEffect(() => {
    const old = before.current;
    before.current = cells;
    if (old) {
      for (const [index, cell] of cells.entries())
        if (cell.exact !== old[index]?.exact) flash(row.current?.cells[index]);
    } else if (insertedAt !== undefined && performance.now() - insertedAt < FLASH_MS) flash(row.current);
  });
  return (
    <tr ref={row} aria-rowindex={position + 2}>
      {cells.map((cell, index) => (
        <td key={index} class={cell.class} title={cell.exact}>
          {cell.text}
        </td>
      ))}
    </tr>
  );
}

const flashes = new WeakMap<Element, Animation>();

/** One animation an element, restarted, so that a value which never rests piles nothing up. */
function flash(element: Element | null | undefined): void {
  if (!element || reducedMotion.peek()) return;
  flashes.get(element)?.cancel();
  const fade = { backgroundColor: [token.peek()("flash"), "transparent"] };
  flashes.set(element, element.animate(fade, { duration: FLASH_MS, easing: "ease-out" }));
}

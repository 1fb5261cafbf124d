import { elementScroll, observeElementOffset, observeElementRect, Virtualizer } from "@tanstack/virtual-core";
import { useLayoutEffect, useMemo, useReducer, useRef } from "preact/hooks";
import { ROW_PIXELS, skippedAtRow, skippedAtSlot, slotsFor } from "./scrolling";

/** A longer move in one event comes from the scrollbar, or from Home or End. */
const JUMP_PIXELS = 1500;
const OVERSCAN = 8;

/** Which rows of `total` to draw, and the blank space to leave above and below them. */
export function useVirtualRows(total: number) {
  const scroller = useRef<HTMLElement>(null);
  const [, redraw] = useReducer<number, void>((times) => times + 1, 0);
  const place = useRef({ skipped: 0, top: 0 }).current;
  const slots = slotsFor(total);

  const fixed = useMemo(
    () => ({
      getScrollElement: () => scroller.current,
      estimateSize: () => ROW_PIXELS,
      paddingStart: ROW_PIXELS,
      overscan: OVERSCAN,
      observeElementRect,
      observeElementOffset,
      scrollToFn: elementScroll,
      onChange: () => redraw(),
    }),
    [],
  );
  const virtualizer = useMemo(() => new Virtualizer<HTMLElement, Element>({ ...fixed, count: 0 }), [fixed]);
  virtualizer.setOptions({ ...fixed, count: slots });
  useLayoutEffect(() => virtualizer._didMount(), [virtualizer]);
  useLayoutEffect(() => virtualizer._willUpdate());

  const top = virtualizer.scrollOffset ?? 0;
  if (Math.abs(top - place.top) > JUMP_PIXELS) place.skipped = skippedAtSlot(top / ROW_PIXELS, total);
  place.skipped = Math.min(place.skipped, total - slots);
  place.top = top;

  // At rest, or about to run out of slots, the scrollbar moves to where these same rows belong.
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || total === slots) return;
    const slot = element.scrollTop / ROW_PIXELS;
    const drift = place.skipped - skippedAtRow(slot + place.skipped, total);
    const cramped =
      Math.min(element.scrollTop, element.scrollHeight - element.scrollTop - element.clientHeight) < JUMP_PIXELS;
    if (drift === 0 || element.scrollTop !== top || (virtualizer.isScrolling && !cramped)) return;
    place.skipped -= drift;
    element.scrollTop += drift * ROW_PIXELS;
    place.top = virtualizer.scrollOffset = element.scrollTop;
    redraw();
  });

  const items = virtualizer.getVirtualItems();
  const firstSlot = items[0]?.index ?? 0;
  return {
    scroller,
    first: firstSlot + place.skipped,
    length: items.length,
    above: firstSlot * ROW_PIXELS,
    below: (slots - firstSlot - items.length) * ROW_PIXELS,
  };
}

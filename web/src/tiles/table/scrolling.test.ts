import { expect, test } from "vitest";
import { seeded } from "../../testing/fixtures";
import { MAX_SLOTS, PAGE_ROWS, pageOffset, skippedAtRow, skippedAtSlot, slotsFor } from "./scrolling";

test.each([30, MAX_SLOTS, MAX_SLOTS + 1, 1_000_000, 80_000_000])("every one of %i rows can be reached", (total) => {
  const random = seeded(total % 1000);
  expect(skippedAtSlot(0, total)).toBe(0);
  expect(skippedAtSlot(slotsFor(total) - 20, total) + slotsFor(total)).toBe(total);
  for (const row of [0, total - 1, ...Array.from({ length: 300 }, () => random(total))]) {
    const slot = row - skippedAtRow(row, total);
    expect(slot).toBeGreaterThanOrEqual(0);
    expect(slot).toBeLessThan(slotsFor(total));
  }
});

test("the page holds the rows in sight, and moves only when it must", () => {
  const random = seeded(1);
  for (let round = 0; round < 2000; round++) {
    const total = 1 + random(3000);
    const first = random(total);
    const last = Math.min(first + random(150), total - 1);
    const offset = pageOffset(first, last, total, 100 * random(40));
    expect([offset <= first, last < offset + PAGE_ROWS]).toEqual([true, true]);
    expect(pageOffset(first, last, total, offset)).toBe(offset);
  }
});

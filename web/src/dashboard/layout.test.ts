import { expect, test } from "vitest";
import type { Chart } from "../api/types";
import { seeded, tileOf } from "../testing/fixtures";
import { layOut } from "./layout";

const CHARTS: Chart[] = ["number", "bar", "line", "pie", "table"];

test.each([
  ["number number number bar", [4, 4, 4, 12]],
  ["number number number number number", [4, 4, 4, 6, 6]],
  ["line pie table", [8, 4, 12]],
  ["line:9 number table:5", [9, 3, 5]],
])("%s get the widths %j", (tiles, widths) => {
  const defined = tiles.split(" ").map((text) => {
    const [chart, width] = text.split(":");
    return tileOf({ chart: chart as Chart, width: width ? Number(width) : null });
  });
  expect(layOut(defined).map(({ width }) => width)).toEqual(widths);
});

test.each([1, 2, 3, 4, 5])("tiles without sizes fill every row evenly, seed %i", (seed) => {
  const random = seeded(seed);
  const sizes = layOut(Array.from({ length: 80 }, () => tileOf({ chart: CHARTS[Math.max(random(9) - 4, 0)] })));
  let used = 0;
  for (const [index, { width, height }] of sizes.entries()) {
    if (used > 0) expect(height).toBe(sizes[index - 1]?.height);
    expect(used + width).toBeLessThanOrEqual(12);
    used = (used + width) % 12;
  }
  expect(used).toBe(0);
});

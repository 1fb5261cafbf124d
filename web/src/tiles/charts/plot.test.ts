import { expect, test } from "vitest";
import type { Tile } from "../../api/types";
import type { Page } from "../../live/viewset";
import { pageOf, tileOf } from "../../testing/fixtures";
import { MAX_NAMED_BARS, plotOf } from "./plot";
import { slicesOf } from "./slices";
import { timeLabeller, timeTicks } from "./timeTicks";

function drawn(tile: Partial<Tile>, page: Page) {
  const plot = plotOf(tileOf(tile), page, "UTC");
  const points = plot.points.map((point) => [
    plot.label(point),
    ...plot.series.map((_, index) => plot.text(point, index)),
  ]);
  return {
    series: plot.series.map(({ name }) => name),
    points: points.map((point) => point.join(" ")),
    notes: plot.notes,
  };
}

const NAMED = { name: "text", n: "float" };
const many = (length: number) => Array.from({ length }, (_, index) => [`c${index}`, index]);

test("x is the first column that is not a number, and y all the numbers", () => {
  const page = pageOf({ sold: "integer", name: "text", sent_back: "integer" }, [
    [1, "b", 2],
    [3, null, null],
    [5, "", 6],
  ]);
  expect(drawn({ chart: "bar" }, page)).toEqual({
    series: ["Sold", "Sent back"],
    points: ["(empty) 5 6", "b 1 2", "(null) 3 —"],
    notes: [],
  });
});

test("a series column splits y, and a repeated x is not added up", () => {
  const page = pageOf({ x: "integer", kind: "text", n: "integer" }, [
    [10, "b", 1],
    [9, "a", 2],
    [10, "a", 3],
    [10, "a", 4],
  ]);
  expect(drawn({ chart: "line", series: "kind" }, page)).toMatchObject({
    series: ["a", "b"],
    points: ["9 2 —", "10 3 1", "10 4 —"],
  });
});

test("a line says what it cannot place or does not hold", () => {
  const page = pageOf(
    { day: "date", n: "float" },
    [
      ["2026-03-02", "NaN"],
      [null, 1],
      ["2026-03-01", 2],
    ],
    { total: 12_000 },
  );
  expect(drawn({ chart: "line" }, page)).toMatchObject({
    points: ["2026-03-01 2", "2026-03-02 NaN"],
    notes: ["Drawn from 3 of 12,000 rows", "1 point with no day not drawn", "1 NaN or infinite value not drawn"],
  });
});

test("bars keep the view's order, but the latest days run forwards", () => {
  const days = (...numbers: number[]) =>
    pageOf(
      { day: "date", n: "integer" },
      numbers.map((day) => [`2026-03-0${day}`, day]),
      { ordered: true },
    );
  const order = (page: Page) => drawn({ chart: "bar" }, page).points.map((point) => Number(point.at(-1)));
  expect(order(days(2, 3, 1))).toEqual([2, 3, 1]);
  expect(order(days(3, 2, 1))).toEqual([1, 2, 3]);
});

test("of thousands of categories or series, the largest are drawn", () => {
  const bars = drawn({ chart: "bar" }, pageOf(NAMED, many(5000)));
  expect([bars.points.length, bars.points[0], bars.notes]).toEqual([
    MAX_NAMED_BARS,
    "c4960 4,960",
    ["The 40 largest of 5,000 categories"],
  ]);
  const lines = drawn({ chart: "line", series: "name" }, pageOf(NAMED, many(5000)));
  expect([lines.series[0], lines.notes]).toEqual(["c4992", ["The 8 largest of 5,000 series"]]);
});

test("a pie gathers its small slices, and leaves out what is not a part", () => {
  const tile = tileOf({ chart: "pie" });
  const page = pageOf(NAMED, [...many(11), ["debt", -5], ["unknown", null]]);
  const { slices, notes } = slicesOf(plotOf(tile, page, "UTC"), tile, false);
  expect(slices.map(({ name }) => name)).toEqual(["c4", "c5", "c6", "c7", "c8", "c9", "c10", "4 others"]);
  expect(slices.at(-1)).toEqual({ name: "4 others", text: "6", share: 6 / 55 });
  expect(notes).toEqual(["1 negative value not drawn"]);
});

test("a tile that does not fit its view says why", () => {
  expect(() => drawn({ chart: "bar", y: ["gone"] }, pageOf(NAMED, []))).toThrow('no column "gone"');
  expect(() => drawn({ chart: "bar" }, pageOf({ name: "text" }, []))).toThrow("no column of numbers");
});

test.each([
  ["2026-05-05T10:10Z", "2026-05-05T13:40Z", "Asia/Kolkata", "16:00, 17:00, 18:00, 19:00"],
  ["2026-03-27T12:00Z", "2026-03-31T00:00Z", "Europe/Amsterdam", "28 Mar, 29 Mar, 30 Mar, 31 Mar"],
  ["2026-03-28T23:00Z", "2026-03-29T02:00Z", "Europe/Amsterdam", "29 Mar, 01:00, 03:00, 04:00"],
  ["2025-11-15T00:00Z", "2026-03-01T00:00Z", "UTC", "Dec 2025, Jan 2026, Feb 2026, Mar 2026"],
  ["2019-06-01T00:00Z", "2026-03-01T00:00Z", "America/New_York", "2020, 2022, 2024, 2026"],
])("from %s to %s in %s the marks are %s", (from, to, zone, labels) => {
  const ticks = timeTicks(Date.parse(from), Date.parse(to), 4, zone);
  expect(ticks.map(timeLabeller(ticks, zone)).join(", ")).toBe(labels);
});

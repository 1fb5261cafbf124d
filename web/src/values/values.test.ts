import { expect, test } from "vitest";
import type { NumberFormat, Value } from "../api/types";
import { comparator } from "./kinds";
import { tickNumber } from "./numbers";
import { formatValue } from "./text";

test.each<[Value, string, NumberFormat | undefined, string]>([
  ["9007199254740993", "integer", undefined, "9007199254740993"],
  ["-9007199254740993", "integer", "auto", "-9,007,199,254,740,993"],
  ["9007199254740993", "integer", "integer", "9,007,199,254,740,993"],
  ["1234.123456789012345678901234567890", "decimal(38,30)", "auto", "1,234.123456789012345678901234567890"],
  ["12345678901234567890.15", "decimal(38,2)", "currency", "€12,345,678,901,234,567,890.15"],
  ["10.00", "decimal(12,2)", undefined, "10.00"],
  [0.1 + 0.2, "float", undefined, "0.3"],
  [1234.5678, "float", "auto", "1,234.57"],
  [0.000123456, "float", "auto", "0.000123"],
  [1e300, "float", "auto", "1E300"],
  [-0.2, "float", "integer", "0"],
  ["NaN", "float", "currency", "NaN"],
  ["-Infinity", "float", undefined, "-∞"],
  [null, "float", "percent", "—"],
  [0.1234, "float", "percent", "12.3%"],
  [1_250_000, "integer", "compact", "1.25M"],
  [0.25, "float", "duration", "250ms"],
  [59.7, "float", "duration", "1m"],
  [-3725, "integer", "duration", "-1h 2m"],
  [200_000, "integer", "duration", "2d 7h"],
  ["2026-03-01", "date", undefined, "2026-03-01"],
  ["2026-03-29T00:59:59.999999Z", "timestamp", undefined, "2026-03-29 01:59:59"],
  ["2026-03-29T01:00:00Z", "timestamp", undefined, "2026-03-29 03:00:00"],
  ["infinity", "timestamp", undefined, "infinity"],
  [false, "boolean", "auto", "false"],
  [[1, { a: null }], "json", undefined, '[1,{"a":null}]'],
])("%j, a %s, in the format %s is %s", (value, type, format, text) => {
  const style = format && { format, currency: "EUR" };
  expect(formatValue(value, { name: "c", type }, "Europe/Amsterdam", style)).toBe(text);
});

test("an axis has short numbers", () => {
  expect(tickNumber(12_500, { format: "currency", currency: "USD" })).toBe("$12.5K");
});

test.each<[string, Value[]]>([
  ["integer", ["-9007199254740993", "-9007199254740992", 9, 10, "9007199254740992", "9007199254740993", null]],
  ["float", ["-Infinity", -1, 2.5, "Infinity", "NaN", null]],
  ["text", ["", "a2", "a10", "B", null]],
  ["timestamp", ["2026-01-01T00:00:00Z", "2026-01-01T00:00:00.000001Z", "2026-01-01T00:00:00.5Z", null]],
])("%s values sort", (type, values) => {
  expect(values.toReversed().sort(comparator({ name: "c", type }))).toEqual(values);
});

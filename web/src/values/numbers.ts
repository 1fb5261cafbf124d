/** Numbers as text. Exact values arrive as strings and never pass through a double. */

import type { NumberFormat } from "../api/types";

export interface NumberStyle {
  format: NumberFormat;
  currency: string | null;
}

type Numeric = string | number;

const formats = new Map<string, Intl.NumberFormat>();

function intl(value: Numeric, options: Intl.NumberFormatOptions): string {
  const key = JSON.stringify(options);
  const format = formats.get(key) ?? new Intl.NumberFormat("en-US", { signDisplay: "negative", ...options });
  formats.set(key, format);
  return format.format(value as Intl.StringNumericLiteral);
}

const NOT_FINITE = new Map([
  ["NaN", "NaN"],
  ["Infinity", "∞"],
  ["-Infinity", "-∞"],
]);

const money = (currency: string | null): Intl.NumberFormatOptions =>
  currency ? { style: "currency", currency } : { minimumFractionDigits: 2, maximumFractionDigits: 2 };

export function formatNumber(value: Numeric, type: string, { format, currency }: NumberStyle): string {
  const word = NOT_FINITE.get(String(value));
  if (word) return word;
  switch (format) {
    case "integer":
      return intl(value, { maximumFractionDigits: 0 });
    case "compact":
      return intl(value, { notation: "compact", maximumSignificantDigits: 3 });
    case "percent":
      return intl(value, { style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 1 });
    case "currency":
      return intl(value, money(currency));
    case "duration":
      return duration(Number(value));
    case "auto":
      return type === "float" ? float(Number(value), 2, true) : grouped(String(value));
  }
}

/** Without separators, since a table's number may as well be an id or a year. */
export function plainNumber(value: Numeric, type: string): string {
  return NOT_FINITE.get(String(value)) ?? (type === "float" ? float(Number(value), 6, false) : String(value));
}

/** The short form for an axis. */
export function tickNumber(value: number, { format, currency }: NumberStyle): string {
  if (format === "duration") return duration(value);
  const digits = { maximumSignificantDigits: 6 };
  if (format === "percent") return intl(value, { style: "percent", ...digits });
  const unit = format === "currency" && currency ? money(currency) : {};
  return intl(value, { notation: isExtreme(value) ? "scientific" : "compact", ...unit, ...digits });
}

export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${grouped(String(amount))} ${amount === 1 ? noun : plural}`;
}

export function grouped(digits: string): string {
  return digits.replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}

function isExtreme(value: number): boolean {
  return value !== 0 && (Math.abs(value) >= 1e18 || Math.abs(value) < 1e-6);
}

function float(value: number, decimals: number, useGrouping: boolean): string {
  if (isExtreme(value)) return intl(value, { notation: "scientific", maximumSignificantDigits: 6 });
  if (Math.abs(value) < 1) return intl(value, { maximumSignificantDigits: decimals + 1 });
  return intl(value, { maximumFractionDigits: decimals, useGrouping });
}

const DURATION_UNITS = [
  { size: 86_400, name: "d", partSize: 3600, partName: "h" },
  { size: 3600, name: "h", partSize: 60, partName: "m" },
  { size: 60, name: "m", partSize: 1, partName: "s" },
];

/** Seconds in their two largest units. */
function duration(seconds: number): string {
  if (seconds < 0) return `-${duration(-seconds)}`;
  const whole = Math.round(seconds);
  const unit = DURATION_UNITS.find(({ size }) => whole >= size);
  if (unit) {
    const part = Math.floor((whole % unit.size) / unit.partSize);
    return `${intl(Math.floor(whole / unit.size), {})}${unit.name}${part ? ` ${part}${unit.partName}` : ""}`;
  }
  const [amount, name] = seconds > 0 && seconds < 1 ? [seconds * 1000, "ms"] : [seconds, "s"];
  return `${intl(amount, { maximumSignificantDigits: 3 })}${name}`;
}

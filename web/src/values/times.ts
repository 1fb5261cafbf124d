/** Instants on the clock of a named zone. The browser's own zone plays no part. */

import { instant } from "./kinds";

const offsetFormats = new Map<string, Intl.DateTimeFormat>();

/** Milliseconds by which the zone's clock is ahead of UTC at an instant. */
export function zoneOffset(at: number, timeZone: string): number {
  if (timeZone === "UTC") return 0;
  const format =
    offsetFormats.get(timeZone) ?? new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  offsetFormats.set(timeZone, format);
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(format.format(at)) ?? [];
  return (sign === "-" ? -1000 : 1000) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}

/** A date whose UTC fields read as the zone's clock does at that instant. */
export function wallClock(at: number, timeZone: string): Date {
  return new Date(at + zoneOffset(at, timeZone));
}

/** `2026-03-01 14:05:09`. What is not an instant in the years 0 to 9999 stays as the server wrote it. */
export function formatTimestamp(text: string, timeZone: string): string {
  const at = instant(text);
  if (Number.isNaN(at)) return text;
  return wallClock(at, timeZone)
    .toISOString()
    .replace(/T(.*)\..*/, " $1");
}

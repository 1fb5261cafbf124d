/** Marks for a time axis, at round times on the dashboard's clock. ECharts knows only UTC and the browser's zone. */

import { wallClock, zoneOffset } from "../../values/times";

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
const MONTH = 30.44 * DAY;

const times = (unit: number, counts: number[]) => counts.map((count) => count * unit);
const CLOCK_STEPS = [
  ...times(SECOND, [1, 2, 5, 10, 15, 30]),
  ...times(MINUTE, [1, 2, 5, 10, 15, 30]),
  ...times(HOUR, [1, 2, 3, 6, 12]),
  ...times(DAY, [1, 2, 7, 14]),
];
const MONTH_STEPS = [1, 2, 3, 6, ...times(12, [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 5000])];
const FIRST_MONDAY = 4 * DAY;
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/** About `most` instants from `from` to `to`, no closer together than `finest`. */
export function timeTicks(from: number, to: number, most: number, timezone: string, finest = SECOND): number[] {
  const least = Math.max((to - from) / most, finest);
  const [start, end] = [wallClock(from, timezone), wallClock(to, timezone)];
  const clockTimes: number[] = [];
  const step = CLOCK_STEPS.find((candidate) => candidate >= least);
  if (step) {
    const first = Math.ceil((+start - FIRST_MONDAY) / step) * step + FIRST_MONDAY;
    for (let time = first; time <= +end; time += step) clockTimes.push(time);
  } else {
    const months = MONTH_STEPS.find((candidate) => candidate * MONTH >= least) ?? 12 * 10_000;
    const monthOf = (date: Date) => date.getUTCFullYear() * 12 + date.getUTCMonth();
    for (let month = Math.ceil(monthOf(start) / months) * months; month <= monthOf(end); month += months) {
      clockTimes.push(new Date(0).setUTCFullYear(0, month, 1));
    }
  }
  const instants = clockTimes.map((time) => time - zoneOffset(time - zoneOffset(time, timezone), timezone));
  const ticks = [...new Set(instants)].filter((at) => from <= at && at <= to);
  return ticks.length > 0 ? ticks : [from];
}

/** Names each of these instants as briefly as tells them apart. */
export function timeLabeller(instants: number[], timezone: string): (at: number) => string {
  const dates = instants.map((at) => wallClock(at, timezone));
  const daily = dates.every((date) => +date % DAY === 0);
  const monthly = daily && dates.length > 1 && dates.every((date) => date.getUTCDate() === 1);
  const yearly = monthly && dates.every((date) => date.getUTCMonth() === 0);
  const seconds = dates.some((date) => +date % MINUTE !== 0);
  const span = Math.max(...instants) - Math.min(...instants);
  return (at) => {
    const date = wallClock(at, timezone);
    const [year, month] = [date.getUTCFullYear(), MONTHS[date.getUTCMonth()]];
    const day = `${date.getUTCDate()} ${month}${span > 300 * DAY ? ` ${year}` : ""}`;
    if (monthly) return yearly ? String(year) : `${month} ${year}`;
    if (+date % DAY === 0) return day;
    const time = date.toISOString().replace(seconds ? /.*T(.{8}).*/ : /.*T(.{5}).*/, "$1");
    return span >= DAY ? `${day} ${time}` : time;
  };
}

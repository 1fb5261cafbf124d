/**
 * A plot as bars or lines. ECharts gets only numbers and positions: labels come from formatter functions, whose
 * results it draws as they are.
 */

import type { EChartsOption, SeriesOption, XAXisComponentOption } from "echarts";
import type { Tile } from "../../api/types";
import { coordinate, isTemporal } from "../../values/kinds";
import { tickNumber } from "../../values/numbers";
import type { Frame } from "./Canvas";
import { colourToken } from "./palette";
import { heightOf, type Plot } from "./plot";
import { DAY, timeLabeller, timeTicks } from "./timeTicks";
import { BARE_TOOLTIP, tooltipContent } from "./tooltip";

const CHARACTER_PIXELS = 6.6;
const LYING_BAR_PIXELS = 17;
const TICK_PIXELS = 100;
const MOST_ANIMATED = 200;
const LONGEST_LABEL = 100;

export function axisOption(plot: Plot, tile: Tile, timezone: string, frame: Frame): EChartsOption {
  const { token, width } = frame;
  const bars = tile.chart === "bar";
  const scaled = !bars && plot.continuous;
  const positions = plot.points.map((point, index) => (scaled ? (coordinate(point.x, plot.x) ?? 0) : index));
  // Names that do not fit side by side go one above the other, or failing that, aslant.
  const crowded = bars && !plot.continuous && namesWidth(plot) > width - 40;
  const lying = crowded && plot.points.length * LYING_BAR_PIXELS <= frame.height - 30;
  const colour = (index: number) => token(colourToken(index));
  const text = { color: token("text-muted"), fontSize: 11.5, hideOverlap: true };

  // A date is plotted as UTC, and must be read back as UTC.
  const zone = plot.x.type === "date" ? "UTC" : timezone;
  const along = scaled ? scaleAxis(plot, positions, zone, width) : categoryAxis(plot, zone, lying ? width / 3 : 100);
  const pointAxis = {
    ...along,
    inverse: lying,
    ...(along.type === "category" && { boundaryGap: bars }),
    axisLabel: { ...text, margin: 10, rotate: crowded && !lying ? 45 : 0, ...along.axisLabel },
    axisLine: { show: true, onZero: bars, lineStyle: { color: token("border-strong") } },
    axisTick: { show: false },
    splitLine: { show: false },
  };
  const valueAxis = {
    type: "value",
    splitNumber: Math.max(2, Math.min(5, Math.floor(lying ? width / 140 : frame.height / 60))),
    minInterval: tile.format !== "percent" && plot.series.every(({ column }) => column.type === "integer") ? 1 : 0,
    ...(tile.format === "duration" && durationScale(plot)),
    axisLabel: { ...text, formatter: (value: number) => tickNumber(value, tile) },
    axisLine: { show: false },
    axisTick: { show: false },
    splitLine: { lineStyle: { color: token("grid-line") } },
  };

  const series = plot.series.map((_, index): SeriesOption => {
    // The third item finds the point again, for the tooltip.
    const data = plot.points.flatMap((point, at) => {
      if (point.values[index] === undefined) return [];
      const pair = [positions[at] ?? 0, heightOf(point, index) ?? Number.NaN];
      return [[...(lying ? pair.reverse() : pair), at]];
    });
    const common = { id: String(index), data, color: colour(index), emphasis: { disabled: true } };
    if (bars) {
      const itemStyle = { borderRadius: data.length > 100 ? 0 : 2.5 };
      const asOneShape = { large: true, largeThreshold: MOST_ANIMATED, progressive: 0 };
      return {
        ...common,
        ...asOneShape,
        type: "bar",
        barMaxWidth: 44,
        barGap: "12%",
        barCategoryGap: "28%",
        itemStyle,
      };
    }
    // A point between two gaps has no line to show it.
    const lonely = (at: number) => [at - 1, at + 1].every((other) => Number.isNaN(data[other]?.[1] ?? Number.NaN));
    return {
      ...common,
      type: "line",
      symbol: "circle",
      showSymbol: data.length <= MOST_ANIMATED,
      showAllSymbol: true,
      symbolSize: (_value, { dataIndex }) => (data.length <= 12 || lonely(dataIndex) ? 6 : 0),
      lineStyle: { width: data.length > MOST_ANIMATED ? 1.25 : 2, join: "round" },
      areaStyle: plot.series.length === 1 ? { opacity: 0.08 } : undefined,
      sampling: "minmax",
    };
  });

  return {
    animation: bars && plot.points.length * plot.series.length <= MOST_ANIMATED,
    grid: { left: 0, right: 8, top: 10, bottom: 4, outerBoundsMode: "same", outerBoundsContain: "axisLabel" },
    xAxis: lying ? valueAxis : pointAxis,
    yAxis: lying ? pointAxis : valueAxis,
    series,
    tooltip: {
      ...BARE_TOOLTIP,
      trigger: "axis",
      axisPointer: {
        axis: lying ? "y" : "x",
        type: bars ? "shadow" : "line",
        shadowStyle: { color: token("hover") },
        lineStyle: { color: token("border-strong"), type: "solid" },
      },
      formatter: (hovered) => {
        const point = plot.points[([hovered].flat()[0]?.value as number[] | undefined)?.[2] ?? -1];
        if (!point) return "";
        const lines = plot.series.flatMap(({ name }, index) =>
          point.values[index] === undefined ? [] : [{ colour: colour(index), name, text: plot.text(point, index) }],
        );
        return tooltipContent(plot.label(point), lines);
      },
    },
  } as EChartsOption;
}

function namesWidth({ points, label }: Plot): number {
  return (Math.max(...points.map((point) => label(point).length)) + 1) * CHARACTER_PIXELS * points.length;
}

function categoryAxis(plot: Plot, zone: string, labelPixels: number): XAXisComponentOption {
  const instants = isTemporal(plot.x) ? plot.points.map(({ x }) => coordinate(x, plot.x)) : [];
  const labelTime = timeLabeller(
    instants.filter((at) => at !== null),
    zone,
  );
  const formatter = (position: string) => {
    const [point, at] = [plot.points[Number(position)], instants[Number(position)]];
    if (typeof at === "number") return labelTime(at);
    return point ? plot.label(point).slice(0, LONGEST_LABEL).replace(/\s+/g, " ") : "";
  };
  return {
    type: "category",
    data: plot.points.map((_, index) => String(index)),
    axisLabel: { formatter, width: labelPixels, overflow: "truncate", ellipsis: "…" },
  };
}

function scaleAxis(plot: Plot, positions: number[], zone: string, width: number): XAXisComponentOption {
  const [from = 0, to = 0] = [positions[0], positions.at(-1)];
  const margin = from === to ? 1 : 0;
  const range = { type: "value", min: from - margin, max: to + margin } as const;
  const most = Math.max(2, Math.floor(width / TICK_PIXELS));
  if (!isTemporal(plot.x)) {
    const formatter = (value: number) => String(Number(value.toPrecision(15)));
    return { ...range, splitNumber: most, minInterval: plot.x.type === "integer" ? 1 : 0, axisLabel: { formatter } };
  }
  const ticks = timeTicks(from, to, most, zone, plot.x.type === "date" ? DAY : undefined);
  return { ...range, axisLabel: { customValues: ticks, formatter: timeLabeller(ticks, zone) } };
}

const DURATION_STEPS = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400];

/** Round steps on a clock, where ECharts would take 50 or 2,000 seconds. */
function durationScale({ points, series }: Plot): { interval?: number; min?: number; max?: number } {
  let [low, high] = [0, 0];
  for (const point of points) {
    for (const index of series.keys()) {
      const height = heightOf(point, index) ?? 0;
      [low, high] = [Math.min(low, height), Math.max(high, height)];
    }
  }
  const reach = high - low;
  if (reach < 60) return {};
  const interval = DURATION_STEPS.find((step) => reach <= 6 * step) ?? Math.ceil(reach / 5 / 86_400) * 86_400;
  return { interval, min: Math.floor(low / interval) * interval, max: Math.ceil(high / interval) * interval };
}

import "./charts.css";
import { signal } from "@preact/signals";
import type { EChartsOption } from "echarts";
import type { EChartsType } from "echarts/core";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { reducedMotion, token } from "../../app/theme";
import { TileMessage } from "../TileMessage";

export interface Frame {
  width: number;
  height: number;
  token(name: string): string;
}

export const MOVE_MS = 250;

const engine = signal<typeof import("./engine") | "failed" | undefined>(undefined);

export async function loadEngine(): Promise<void> {
  // A canvas does not draw its text again when a font arrives.
  const font = document.fonts.load(`12px ${token.peek()("font")}`).catch(() => {});
  const loaded = await import("./engine").catch(() => "failed" as const);
  await font;
  engine.value = loaded;
}

/** An ECharts drawing. It is hidden from screen readers: the chart around it gives the same data as text. */
export function Canvas({ option }: { option: (frame: Frame) => EChartsOption }) {
  const holder = useRef<HTMLDivElement>(null);
  const chart = useRef<EChartsType>(undefined);
  const [size, setSize] = useState<{ width: number; height: number }>();
  const [echarts, tokens, still] = [engine.value, token.value, reducedMotion.value];

  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => {
      const { width = 0, height = 0 } = entry?.contentRect ?? {};
      if (width > 0 && height > 0) setSize({ width, height });
    });
    if (holder.current) observer.observe(holder.current);
    return () => {
      observer.disconnect();
      chart.current?.dispose();
    };
  }, []);

  useLayoutEffect(() => {
    if (size) chart.current?.resize(size);
  }, [size]);

  useLayoutEffect(() => {
    if (typeof echarts !== "object" || !size) return;
    chart.current ??= echarts.init(holder.current, undefined, size);
    const drawing = option({ ...size, token: tokens });
    chart.current.setOption(
      {
        animationDuration: 0,
        animationDurationUpdate: MOVE_MS,
        animationEasingUpdate: "cubicOut",
        textStyle: { fontFamily: tokens("font") },
        ...drawing,
        animation: !still && drawing.animation !== false,
      },
      { replaceMerge: ["series", "xAxis", "yAxis"] },
    );
  }, [echarts, size, option, tokens, still]);

  if (echarts === "failed")
    return <TileMessage icon="warning">Charts could not be loaded. Reload the page.</TileMessage>;
  return (
    <div class="canvas" aria-hidden="true">
      <div ref={holder} />
    </div>
  );
}

import type { EChartsOption } from "echarts";
import { useCallback, useMemo } from "preact/hooks";
import { formatNumber } from "../../values/numbers";
import type { TileProps } from "../types";
import { Canvas, type Frame, MOVE_MS } from "./Canvas";
import { colourToken } from "./palette";
import { Notes, Swatch } from "./parts";
import { plotOf } from "./plot";
import { type Slice, slicesOf } from "./slices";
import { BARE_TOOLTIP, tooltipContent } from "./tooltip";

const percent = (share: number) => formatNumber(share, "float", { format: "percent", currency: null });

export function PieChart({ tile, page, timezone }: TileProps) {
  const { slices, notes } = useMemo(
    () => slicesOf(plotOf(tile, page, timezone), tile, page.ordered),
    [tile, page, timezone],
  );
  const option = useCallback((frame: Frame) => pieOption(slices, frame), [slices]);
  return (
    <>
      <div class="pie">
        <Canvas option={option} />
        <table class="pie-legend" aria-label={tile.title}>
          <tbody>
            {slices.map(({ name, text, share, colour }, index) => (
              <tr key={index}>
                <th scope="row" title={name}>
                  <Swatch colour={colour} />
                  {name}
                </th>
                <td>{text}</td>
                <td>{percent(share)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <Notes notes={notes} />
    </>
  );
}

function pieOption(slices: Slice[], { token }: Frame): EChartsOption {
  const colourOf = (slice: Slice) => token(colourToken(slice.colour));
  return {
    series: {
      id: "pie",
      type: "pie",
      radius: ["62%", "96%"],
      animationDuration: 0,
      animationDurationUpdate: MOVE_MS,
      label: { show: false },
      stillShowZeroSum: false,
      emptyCircleStyle: { color: token("grid-line") },
      emphasis: { scaleSize: 2 },
      itemStyle: { borderColor: token("surface"), borderWidth: 2, borderRadius: 4 },
      data: slices
        .filter(({ share }) => share > 0)
        .map((slice) => ({
          name: String(slices.indexOf(slice)),
          value: slice.share,
          itemStyle: { color: colourOf(slice) },
        })),
    },
    tooltip: {
      ...BARE_TOOLTIP,
      confine: false,
      trigger: "item",
      formatter: (hovered) => {
        const slice = slices[Number([hovered].flat()[0]?.name)];
        if (!slice) return "";
        return tooltipContent(slice.name, [{ colour: colourOf(slice), name: percent(slice.share), text: slice.text }]);
      },
    },
  };
}

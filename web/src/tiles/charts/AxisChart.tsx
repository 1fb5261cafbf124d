import { useCallback, useMemo } from "preact/hooks";
import { count } from "../../values/numbers";
import { heading } from "../../values/text";
import type { TileProps } from "../types";
import { axisOption } from "./axisOption";
import { Canvas, type Frame } from "./Canvas";
import { Notes, Swatch } from "./parts";
import { type Plot, plotOf } from "./plot";

const MOST_READ_OUT = 60;

export function AxisChart({ tile, page, timezone }: TileProps) {
  const plot = useMemo(() => plotOf(tile, page, timezone), [tile, page, timezone]);
  const option = useCallback((frame: Frame) => axisOption(plot, tile, timezone, frame), [plot, tile, timezone]);
  return (
    <>
      {(plot.series.length > 1 || tile.series !== null) && (
        <ul class="legend" aria-hidden="true">
          {plot.series.map(({ name }, index) => (
            <li key={index} title={name}>
              <Swatch colour={index} />
              <span>{name}</span>
            </li>
          ))}
        </ul>
      )}
      <Canvas option={option} />
      <ReadOut plot={plot} title={tile.title} />
      <Notes notes={plot.notes} />
    </>
  );
}

/** The chart's data for screen readers. */
function ReadOut({ plot, title }: { plot: Plot; title: string }) {
  const points = plot.continuous ? plot.points.slice(-MOST_READ_OUT) : plot.points.slice(0, MOST_READ_OUT);
  const part = `: ${points.length} of ${count(plot.points.length, "point")}. "Show as table" gives them all.`;
  return (
    <div class="visually-hidden">
      <table>
        <caption>
          {title}
          {points.length < plot.points.length && part}
        </caption>
        <thead>
          <tr>
            {[heading(plot.x.name), ...plot.series.map(({ name }) => name)].map((name, index) => (
              <th key={index} scope="col">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {points.map((point, position) => (
            <tr key={position}>
              <th scope="row">{plot.label(point)}</th>
              {plot.series.map((_, index) => (
                <td key={index}>{plot.text(point, index)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

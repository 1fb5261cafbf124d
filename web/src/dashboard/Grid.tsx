import "./dashboard.css";
import type { Dashboard } from "../api/types";
import { LiveTile } from "../tiles/LiveTile";
import { TileMessage } from "../tiles/TileMessage";
import { layOut } from "./layout";
import type { ParameterValues } from "./parameters";

export function Grid({ dashboard, values }: { dashboard: Dashboard; values: ParameterValues }) {
  const { tiles, timezone } = dashboard;
  if (tiles.length === 0) return <TileMessage icon="dashboard">This dashboard has no tiles.</TileMessage>;
  const sizes = layOut(tiles);
  return (
    <div class="grid">
      {tiles.map((tile, index) => (
        <div
          key={`${index} ${tile.view} ${tile.chart}`}
          class="grid-cell"
          data-chart={tile.chart}
          style={{ "--width": sizes[index]?.width, "--height": sizes[index]?.height }}
        >
          <LiveTile tile={tile} values={values} timezone={timezone} />
        </div>
      ))}
    </div>
  );
}

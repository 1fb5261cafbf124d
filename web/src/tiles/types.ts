import type { Tile } from "../api/types";
import type { Page } from "../live/viewset";

/** What every kind of tile draws from. */
export interface TileProps {
  tile: Tile;
  page: Page;
  timezone: string;
}

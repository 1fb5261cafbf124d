import { count } from "../values/numbers";
import { formatValue } from "../values/text";
import { rolesOf } from "./columns";
import { listed } from "./order";
import type { TileProps } from "./types";

export function NumberTile({ tile, page, timezone }: TileProps) {
  const [column] = rolesOf(tile, page.columns).y;
  const text = column ? formatValue(listed(page)[0]?.values[column.index] ?? null, column, timezone, tile) : "";
  return (
    <div class="number">
      <p class="number-value" style={{ "--characters": text.length }}>
        {text}
      </p>
      {page.total > 1 && <small>First of {count(page.total, "row")}</small>}
    </div>
  );
}

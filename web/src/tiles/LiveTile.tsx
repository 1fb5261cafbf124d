/** A tile's frame: it follows the view, and shows either the kind's body or the reason why there is none. */

import "./tiles.css";
import { useEffect, useErrorBoundary, useId, useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Tile } from "../api/types";
import type { ParameterValues } from "../dashboard/parameters";
import { useLiveView } from "../live/context";
import type { Query } from "../live/protocol";
import type { ViewState } from "../live/view";
import { Icon } from "../ui/Icon";
import { heading } from "../values/text";
import { loadEngine } from "./charts/Canvas";
import { KINDS } from "./kinds";
import { TileMessage } from "./TileMessage";
import { UNARRANGED, useArrangement } from "./table/arrangement";
import { FilterBar } from "./table/FilterBar";

interface Props {
  tile: Tile;
  values: ParameterValues;
  timezone: string;
}

export function LiveTile({ tile, values, timezone }: Props) {
  const [asTable, setAsTable] = useState(false);
  const { Body, rows } = KINDS[asTable ? "table" : tile.chart];
  const { canvas } = KINDS[tile.chart];
  const arrangement = useArrangement(tile.view);
  const isTable = asTable || tile.chart === "table";
  const { order, filter } = isTable ? arrangement : UNARRANGED;
  const missing = tile.parameters.filter((name) => !values.has(name));
  const parameters = Object.fromEntries(tile.parameters.map((name) => [name, values.get(name) ?? null]));
  const { state, movePage, retry } = usePagedView(
    missing.length === 0 ? { view: tile.view, parameters, limit: rows, order, filter } : undefined,
  );
  // The charts' code loads while the first rows are on their way.
  useEffect(() => void (canvas && loadEngine()), [canvas]);

  const page = state.query?.limit === rows ? state.page : undefined;
  const fault = useDrawingFault(tile, page?.generation);
  const error = state.error ?? fault;
  const phase = phaseOf(missing.length > 0, error, state);
  const titleId = useId();
  return (
    <section
      class="tile"
      data-tile={tile.title}
      data-state={phase}
      aria-labelledby={titleId}
      aria-busy={phase === "loading"}
    >
      <header>
        <h2 id={titleId} title={tile.title}>
          {tile.title}
        </h2>
        {phase === "stale" && (
          <span class="badge" title="This tile may be behind the server.">
            Stale
          </span>
        )}
        {canvas && (
          <button
            type="button"
            class="icon-button"
            title="Show as table"
            aria-label="Show as table"
            aria-pressed={asTable}
            onClick={() => setAsTable(!asTable)}
          >
            <Icon name="table" />
          </button>
        )}
      </header>
      {isTable && <FilterBar arrangement={arrangement} />}
      <div class="tile-body">
        {phase === "waiting" ? (
          <TileMessage icon="filter">Enter a value for {missing.map(heading).join(" and ")}.</TileMessage>
        ) : error !== undefined ? (
          <TileMessage icon="warning">
            {error}{" "}
            <button type="button" class="link" onClick={retry}>
              Try again
            </button>{" "}
            {order.length > 0 && (
              <button type="button" class="link" onClick={() => arrangement.change({ order: [] })}>
                Undo the sorting
              </button>
            )}
          </TileMessage>
        ) : !page ? (
          <div class="skeleton" />
        ) : page.total === 0 ? (
          <TileMessage icon="empty">{state.query?.filter?.length ? "No rows match" : "No rows"}</TileMessage>
        ) : (
          <Body
            tile={tile}
            page={page}
            timezone={timezone}
            movePage={state.loading ? undefined : movePage}
            arrangement={arrangement}
            subject={JSON.stringify({ ...state.query, offset: 0 })}
          />
        )}
      </div>
    </section>
  );
}

/** Follows one page of a view. Any other change of the query starts again from the top. */
function usePagedView(subject: Omit<Query, "offset"> | undefined) {
  const view = useLiveView();
  const key = JSON.stringify(subject);
  const [moved, setMoved] = useState({ key, offset: 0 });
  const offset = moved.key === key ? moved.offset : 0;
  useLayoutEffect(() => {
    if (moved.key !== key) setMoved({ key, offset });
    if (subject) view.show({ ...subject, offset });
    else view.close();
  }, [view, key, offset]);
  return {
    state: view.state.value,
    movePage: (to: number) => setMoved({ key, offset: to }),
    retry: () => view.retry(),
  };
}

/** A body that throws fails alone. It gets another try with the next definition or snapshot. */
function useDrawingFault(tile: Tile, generation: number | undefined): string | undefined {
  const attempt = useMemo<{ fault?: string }>(() => ({}), [tile, generation]);
  useErrorBoundary((error: Error) => {
    attempt.fault = error.message;
  });
  return attempt.fault;
}

function phaseOf(waiting: boolean, error: string | undefined, { stale, loading }: ViewState) {
  if (waiting) return "waiting";
  if (error !== undefined) return "error";
  if (stale) return "stale";
  return loading ? "loading" : "live";
}

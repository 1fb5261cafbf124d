import type { Column } from "../../api/types";
import { Icon } from "../../ui/Icon";
import { heading } from "../../values/text";
import { type Arrangement, sortedBy } from "./arrangement";

interface Props {
  column: Column;
  class: string;
  characters?: number;
  timezone: string;
  /** Absent for a column that shares its name, and so cannot be named to the server. */
  arrangement?: Arrangement;
}

export function HeaderCell({ column, characters, timezone, arrangement, ...props }: Props) {
  const title = heading(column.name);
  const sort = arrangement?.order.find((each) => each.column === column.name);
  return (
    <th
      scope="col"
      class={props.class}
      title={column.type === "timestamp" ? `${column.name}, in ${timezone}` : column.name}
      style={{ minWidth: `${characters}ch` }}
      aria-sort={sort && (sort.descending ? "descending" : "ascending")}
    >
      {arrangement ? (
        <div>
          <button
            type="button"
            class="sort"
            onClick={({ shiftKey }) =>
              arrangement.change({ order: sortedBy(arrangement.order, column.name, shiftKey) })
            }
          >
            {title}
            {sort && <Icon name={sort.descending ? "down" : "up"} />}
          </button>
          <button
            type="button"
            class="icon-button"
            title={`Filter by ${title}`}
            data-filtered={arrangement.filter.some((each) => each.column === column.name)}
            onClick={() => arrangement.change({ editing: column })}
          >
            <Icon name="filter" />
          </button>
        </div>
      ) : (
        title
      )}
    </th>
  );
}

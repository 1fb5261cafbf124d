/** A table's filters. It stands outside the table, so that a filter that leaves no rows can still be removed. */

import "./filters.css";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Column } from "../../api/types";
import type { Filter } from "../../live/protocol";
import { Icon } from "../../ui/Icon";
import { isNumeric } from "../../values/kinds";
import { heading } from "../../values/text";
import { type Arrangement, filteredBy, OPERATORS, operatorsFor, takesValue } from "./arrangement";

export function FilterBar({ arrangement: { filter, editing, change } }: { arrangement: Arrangement }) {
  if (filter.length === 0 && !editing) return null;
  return (
    <div class="filter-bar">
      {filter.map((each) => (
        <span key={`${each.op} ${each.column}`} class="chip">
          <span>{described(each)}</span>
          <button
            type="button"
            aria-label={`Remove the filter ${described(each)}`}
            onClick={() => change({ filter: filter.filter((other) => other !== each) })}
          >
            <Icon name="close" />
          </button>
        </span>
      ))}
      {editing && (
        <FilterForm
          key={editing.name}
          column={editing}
          done={(added) => change({ editing: undefined, filter: added ? filteredBy(filter, added) : filter })}
        />
      )}
    </div>
  );
}

function described({ column, op, value }: Filter): string {
  return [heading(column), OPERATORS[op], value].join(" ").trim();
}

function FilterForm({ column, done }: { column: Column; done(added?: Filter): void }) {
  const operators = operatorsFor(column);
  const [op, setOp] = useState(operators[0]);
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    (form.current?.querySelector<HTMLElement>("[name=value]") ?? form.current?.querySelector("select"))?.focus();
    return () => opener?.focus({ preventScroll: true });
  }, []);
  const apply = (event: SubmitEvent) => {
    event.preventDefault();
    // It stays text, so the server reads every digit.
    const text = String(new FormData(event.target as HTMLFormElement).get("value"));
    const value = column.type === "timestamp" ? text.replace(/T(\d\d:\d\d)$/, "T$1:00").replace("T", " ") : text;
    done({ column: column.name, op, value: takesValue(op) ? value : undefined });
  };
  return (
    <form
      ref={form}
      aria-label={`Filter by ${heading(column.name)}`}
      onSubmit={apply}
      onKeyDown={(event) => {
        if (event.key === "Escape") done();
      }}
    >
      <strong>{heading(column.name)}</strong>
      <select
        class="input"
        aria-label="Condition"
        value={op}
        onChange={(event) => setOp(event.currentTarget.value as Filter["op"])}
      >
        {operators.map((each) => (
          <option key={each} value={each}>
            {OPERATORS[each]}
          </option>
        ))}
      </select>
      {takesValue(op) && <ValueInput column={column} />}
      <button type="submit" class="button">
        Apply
      </button>
      <button type="button" class="icon-button" aria-label="Cancel" onClick={() => done()}>
        <Icon name="close" />
      </button>
    </form>
  );
}

function ValueInput({ column }: { column: Column }) {
  const common = { class: "input", name: "value", "aria-label": "Value", required: column.type !== "text" };
  if (column.type === "boolean") {
    return (
      <select {...common}>
        <option>true</option>
        <option>false</option>
      </select>
    );
  }
  if (column.type === "date") return <input type="date" {...common} />;
  if (column.type === "timestamp") return <input type="datetime-local" step={1} {...common} />;
  if (isNumeric(column)) return <input type="number" step={column.type === "integer" ? 1 : "any"} {...common} />;
  return <input type="text" autocomplete="off" spellcheck={false} {...common} />;
}

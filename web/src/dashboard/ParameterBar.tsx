import { useId, useState } from "preact/hooks";
import type { Dashboard, Parameter } from "../api/types";
import { address, navigate } from "../app/router";
import { isNumeric } from "../values/kinds";
import { heading } from "../values/text";
import { wallClock } from "../values/times";
import { type ParameterValues, withParameters } from "./parameters";

export function ParameterBar({ dashboard, values }: { dashboard: Dashboard; values: ParameterValues }) {
  const parameters = Object.entries(dashboard.parameters);
  if (parameters.length === 0) return null;
  const change = (changes: [string, string][]) => navigate(withParameters(address.value, changes));
  return (
    <fieldset class="parameters" aria-label="Parameters">
      {parameters.map(([name, parameter]) => (
        <ParameterInput
          key={name}
          name={name}
          parameter={parameter}
          text={String(values.get(name) ?? "")}
          timezone={dashboard.timezone}
          onChange={(text) => change([[name, text]])}
        />
      ))}
      {parameters.some(([name]) => address.value.searchParams.has(name)) && (
        <button type="button" class="button" onClick={() => change(parameters.map(([name]) => [name, ""]))}>
          Reset
        </button>
      )}
    </fieldset>
  );
}

interface InputProps {
  name: string;
  parameter: Parameter;
  text: string;
  timezone: string;
  onChange(text: string): void;
}

function ParameterInput({ name, parameter, text, timezone, onChange }: InputProps) {
  const id = useId();
  // What is being typed applies on Enter or on leaving, and survives a redeploy meanwhile.
  const [draft, setDraft] = useState<string>();
  const blank = parameter.required ? "Required" : String(parameter.default ?? "Any");
  const commit = (value: string) => {
    setDraft(undefined);
    onChange(value);
  };
  const typed = {
    id,
    value: draft ?? (parameter.type === "timestamp" ? localTime(text, timezone) : text),
    onInput: (event: { currentTarget: HTMLInputElement }) => setDraft(event.currentTarget.value),
    onBlur: () => draft !== undefined && commit(draft),
    onKeyDown: (event: KeyboardEvent) => event.key === "Enter" && draft !== undefined && commit(draft),
  };
  // A calendar's pick applies at once. Half a date reads as empty or as a year below 1000, and waits.
  const picked = (event: { currentTarget: HTMLInputElement }) => {
    if (/^[1-9]/.test(event.currentTarget.value)) commit(event.currentTarget.value);
  };
  return (
    <div class="parameter">
      <label for={id}>{heading(name)}</label>
      {parameter.type === "boolean" ? (
        <select id={id} value={text.toLowerCase()} onChange={(event) => commit(event.currentTarget.value)}>
          {parameter.default === null && <option value="">{blank}</option>}
          <option value="true">Yes</option>
          <option value="false">No</option>
        </select>
      ) : parameter.type === "date" ? (
        <input type="date" {...typed} onChange={picked} />
      ) : parameter.type === "timestamp" ? (
        <input type="datetime-local" step={1} title={`Time in ${timezone}`} {...typed} onChange={picked} />
      ) : (
        <input
          type="text"
          inputMode={isNumeric(parameter) ? "decimal" : "text"}
          placeholder={blank}
          autocomplete="off"
          spellcheck={false}
          {...typed}
        />
      )}
    </div>
  );
}

/** A timestamp as the input wants it: on the dashboard's clock, without an offset. */
function localTime(text: string, timezone: string): string {
  if (/^[\d-]{10}$/.test(text)) return `${text}T00:00`;
  const at = /:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)$/.test(text) ? Date.parse(text) : Number.NaN;
  return Number.isNaN(at) ? text.replace(" ", "T") : wallClock(at, timezone).toISOString().slice(0, 19);
}

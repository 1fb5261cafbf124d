import type { Parameter, Scalar } from "../api/types";

/** A required parameter that has no value yet is absent. */
export type ParameterValues = ReadonlyMap<string, Scalar>;

/** Values from the address stay text, so the server reads every digit. */
export function parameterValues(parameters: Record<string, Parameter>, search: URLSearchParams): ParameterValues {
  const values = new Map<string, Scalar>();
  for (const [name, parameter] of Object.entries(parameters)) {
    const text = search.get(name);
    if (text || (text === "" && parameter.type === "text")) values.set(name, text);
    else if (!parameter.required) values.set(name, parameter.default);
  }
  return values;
}

/** The address with these parameters set. An empty one is left out, and so returns to its default. */
export function withParameters(address: URL, changes: [name: string, text: string][]): URL {
  const url = new URL(address);
  for (const [name, text] of changes) {
    if (text === "") url.searchParams.delete(name);
    else url.searchParams.set(name, text);
  }
  return url;
}

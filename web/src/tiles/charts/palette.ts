import { MAX_SERIES } from "./plot";

/** The design token for a series' colour. Without an index, the one for "all the rest". */
export function colourToken(index?: number): string {
  return index === undefined ? "series-rest" : `series-${(index % MAX_SERIES) + 1}`;
}

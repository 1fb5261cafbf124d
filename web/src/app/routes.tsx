import type { VNode } from "preact";
import { DashboardPage } from "../pages/DashboardPage";
import { HomePage } from "../pages/HomePage";
import { NotFoundPage } from "../pages/NotFoundPage";
import { address } from "./router";

/** A page gets its pattern's groups as they stand in the path, still percent-encoded. */
const ROUTES: [RegExp, (...segments: string[]) => VNode][] = [
  [/^\/$/, () => <HomePage />],
  [/^\/dashboards\/([^/]+)\/?$/, (name) => <DashboardPage key={name} encodedName={name} />],
];

export function CurrentPage() {
  for (const [pattern, page] of ROUTES) {
    const match = pattern.exec(address.value.pathname);
    if (match) return page(...match.slice(1));
  }
  return <NotFoundPage />;
}

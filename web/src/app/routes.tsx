import type { VNode } from "preact";
import type { Session } from "../api/types";
import { DashboardPage } from "../pages/DashboardPage";
import { HomePage } from "../pages/HomePage";
import { NotFoundPage } from "../pages/NotFoundPage";
import { address } from "./router";

/** A page gets the session, and its pattern's groups as they stand in the path, still percent-encoded. */
const ROUTES: [RegExp, (session: Session, ...segments: string[]) => VNode][] = [
  [/^\/$/, (session) => <HomePage session={session} />],
  [/^\/dashboards\/([^/]+)\/?$/, (_, name) => <DashboardPage key={name} encodedName={name} />],
];

export function CurrentPage({ session }: { session: Session }) {
  for (const [pattern, page] of ROUTES) {
    const match = pattern.exec(address.value.pathname);
    if (match) return page(session, ...match.slice(1));
  }
  return <NotFoundPage />;
}

/** What a page shows in place of its content. */

import "./notice.css";
import type { ComponentChildren } from "preact";
import type { RequestError } from "../api/http";
import { Link } from "../app/router";
import { useTitle } from "../app/useTitle";
import { Icon, type IconName } from "./Icon";

export function Notice({ icon, title, children }: { icon: IconName; title: string; children: ComponentChildren }) {
  useTitle(title);
  return (
    <section class="notice">
      <span class="emblem">
        <Icon name={icon} />
      </span>
      <h1>{title}</h1>
      {children}
    </section>
  );
}

export function Command({ children }: { children: string }) {
  return <code class="command">{children}</code>;
}

export function Loading() {
  return <div class="loading" role="status" aria-label="Loading" />;
}

export function Failure({ error }: { error: RequestError }) {
  if (error.status === 403) {
    return (
      <Notice icon="lock" title="You have no access">
        <p role="alert">{error.message}</p>
        <Link href="/" class="button">
          See your dashboards
        </Link>
      </Notice>
    );
  }
  return (
    <Notice icon="warning" title="This page could not be loaded">
      <p role="alert">{error.message}</p>
      {error.temporary && <p>It will appear by itself when the server is back.</p>}
    </Notice>
  );
}

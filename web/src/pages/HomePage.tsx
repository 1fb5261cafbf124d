import "./home.css";
import type { DashboardSummary, Session } from "../api/types";
import { Link } from "../app/router";
import { useDefinition } from "../live/context";
import { Icon } from "../ui/Icon";
import { Command, Failure, Loading, Notice } from "../ui/Notice";
import { PageHeading } from "../ui/PageHeading";
import { count } from "../values/numbers";

export function HomePage({ session }: { session: Session }) {
  const { data, error } = useDefinition<{ dashboards: DashboardSummary[] }>("/api/dashboards");
  if (error) return <Failure error={error} />;
  if (!data) return <Loading />;
  if (data.dashboards.length === 0 && session.role === "viewer") {
    return (
      <Notice icon="dashboard" title="No dashboards yet">
        <p>None is open to you. Ask your administrator.</p>
      </Notice>
    );
  }
  if (data.dashboards.length === 0) {
    return (
      <Notice icon="dashboard" title="No dashboards yet">
        <p>Describe your objects, views and dashboards in a toolbox, a YAML file, and apply it:</p>
        <Command>milepost apply toolbox.yaml</Command>
        <p>Its dashboards appear here at once.</p>
      </Notice>
    );
  }
  return (
    <>
      <PageHeading title="Dashboards" />
      <ul class="dashboard-list">
        {data.dashboards
          .toSorted((a, b) => a.title.localeCompare(b.title))
          .map((dashboard) => (
            <li key={dashboard.name}>
              <DashboardCard {...dashboard} />
            </li>
          ))}
      </ul>
    </>
  );
}

function DashboardCard({ name, title, description, toolbox, tiles }: DashboardSummary) {
  return (
    <Link href={`/dashboards/${encodeURIComponent(name)}`} class="card">
      <span class="emblem">
        <Icon name="dashboard" />
      </span>
      <div>
        <h2>{title}</h2>
        <small>
          {toolbox} · {count(tiles, "tile")}
        </small>
      </div>
      {description && <p>{description}</p>}
    </Link>
  );
}

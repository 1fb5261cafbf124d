import type { Dashboard } from "../api/types";
import { address } from "../app/router";
import { Grid } from "../dashboard/Grid";
import { ParameterBar } from "../dashboard/ParameterBar";
import { parameterValues } from "../dashboard/parameters";
import { useDefinition } from "../live/context";
import { Failure, Loading } from "../ui/Notice";
import { PageHeading } from "../ui/PageHeading";
import { NotFoundPage } from "./NotFoundPage";

export function DashboardPage({ encodedName }: { encodedName: string }) {
  const { data: dashboard, error } = useDefinition<Dashboard>(`/api/dashboards/${encodedName}`);
  if (error) return error.status === 404 ? <NotFoundPage message={error.message} /> : <Failure error={error} />;
  if (!dashboard) return <Loading />;
  const values = parameterValues(dashboard.parameters, address.value.searchParams);
  return (
    <>
      <PageHeading title={dashboard.title} description={dashboard.description}>
        <ParameterBar dashboard={dashboard} values={values} />
      </PageHeading>
      <Grid dashboard={dashboard} values={values} />
    </>
  );
}

import { Link } from "../app/router";
import { Notice } from "../ui/Notice";

export function NotFoundPage({ message = "There is no page at this address." }: { message?: string }) {
  return (
    <Notice icon="search" title="Not found">
      <p>{message}</p>
      <Link href="/" class="button">
        See all dashboards
      </Link>
    </Notice>
  );
}

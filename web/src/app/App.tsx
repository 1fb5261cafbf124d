import { sessionDoubts, signedOut } from "../api/http";
import type { Session } from "../api/types";
import { useResource } from "../api/useResource";
import { LiveProvider } from "../live/context";
import { SignedOutPage } from "../pages/SignedOutPage";
import { Failure, Loading, Notice } from "../ui/Notice";
import { Account } from "./Account";
import { ConnectionStatus } from "./ConnectionStatus";
import { CurrentPage } from "./routes";
import { Shell } from "./Shell";

export function App() {
  if (!signedOut.value) return <SignedIn />;
  return (
    <Shell>
      <SignedOutPage />
    </Shell>
  );
}

function SignedIn() {
  const { data: session, error } = useResource<Session>("/api/session", sessionDoubts.value);
  if (!session) return <Shell>{error ? <Failure error={error} /> : <Loading />}</Shell>;
  if (session.role === "publisher") {
    return (
      <Shell account={<Account session={session} />}>
        <Notice icon="lock" title="You have no access">
          <p>A publisher writes data and reads none. For dashboards, sign in as someone else.</p>
        </Notice>
      </Shell>
    );
  }
  return (
    <LiveProvider>
      <Shell status={<ConnectionStatus />} account={<Account session={session} />}>
        <CurrentPage session={session} />
      </Shell>
    </LiveProvider>
  );
}

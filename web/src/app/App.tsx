import { signedOut } from "../api/http";
import type { Session } from "../api/types";
import { useResource } from "../api/useResource";
import { LiveProvider } from "../live/context";
import { SignedOutPage } from "../pages/SignedOutPage";
import { Failure, Loading } from "../ui/Notice";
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
  const { data: session, error } = useResource<Session>("/api/session");
  if (!session) return <Shell>{error ? <Failure error={error} /> : <Loading />}</Shell>;
  return (
    <LiveProvider>
      <Shell status={<ConnectionStatus />} account={<Account session={session} />}>
        <CurrentPage />
      </Shell>
    </LiveProvider>
  );
}

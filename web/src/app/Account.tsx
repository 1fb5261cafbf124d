import { useState } from "preact/hooks";
import { request, signedOut } from "../api/http";
import type { Session } from "../api/types";
import { Icon } from "../ui/Icon";
import { PasswordDialog } from "./PasswordDialog";

export function Account({ session }: { session: Session }) {
  const [failure, setFailure] = useState<string>();
  const [changingPassword, setChangingPassword] = useState(false);
  const signOut = async () => {
    try {
      await request("DELETE", "/api/session");
      signedOut.value = true;
    } catch (error) {
      setFailure((error as Error).message);
    }
  };
  return (
    <div class="account">
      <span class="user" title={session.role}>
        {session.user}
      </span>
      <button
        type="button"
        class="icon-button"
        title="Change password"
        aria-label="Change password"
        onClick={() => setChangingPassword(true)}
      >
        <Icon name="key" />
      </button>
      {changingPassword && <PasswordDialog onClose={() => setChangingPassword(false)} />}
      <button
        type="button"
        class="icon-button"
        title="Sign out"
        aria-label="Sign out"
        onClick={signOut}
        onBlur={() => setFailure(undefined)}
      >
        <Icon name="signOut" />
      </button>
      {failure && <p role="alert">You are still signed in. {failure}</p>}
    </div>
  );
}

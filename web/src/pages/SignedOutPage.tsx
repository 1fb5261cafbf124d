import { useEffect } from "preact/hooks";
import { request, signedOut } from "../api/http";
import { address } from "../app/router";
import { Command, Notice } from "../ui/Notice";

/** A link is usually opened in another tab. Coming back to this one then finds the new session. */
function lookForSession(): void {
  request("GET", "/api/session").then(
    () => {
      signedOut.value = false;
    },
    () => {},
  );
}

export function SignedOutPage() {
  useEffect(() => {
    addEventListener("focus", lookForSession);
    return () => removeEventListener("focus", lookForSession);
  }, []);
  const expired = address.value.searchParams.get("sign-in") === "expired";
  return (
    <Notice icon={expired ? "clock" : "lock"} title={expired ? "This link has expired" : "You are signed out"}>
      <p>
        {expired ? "A sign-in link works once, for ten minutes. For a new one, run" : "For a sign-in link, run"} this on
        the server’s machine:
      </p>
      <Command>milepost link</Command>
      <p>Or ask your administrator for one.</p>
    </Notice>
  );
}

import { useEffect } from "preact/hooks";
import { request, signedOut } from "../api/http";
import { address, navigate } from "../app/router";
import { Field, Form } from "../ui/Form";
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

async function signIn(credentials: Record<string, string>): Promise<void> {
  await request("POST", "/api/session", credentials);
  if (address.value.searchParams.has("sign-in")) navigate("/");
  signedOut.value = false;
}

export function SignedOutPage() {
  useEffect(() => {
    addEventListener("focus", lookForSession);
    return () => removeEventListener("focus", lookForSession);
  }, []);
  const expired = address.value.searchParams.get("sign-in") === "expired";
  return (
    <Notice icon={expired ? "clock" : "lock"} title={expired ? "This link has expired" : "You are signed out"}>
      {expired && <p>A sign-in link works once, for ten minutes.</p>}
      <Form action="Sign in" send={signIn}>
        <Field label="Name" name="user" purpose="username" />
        <Field label="Password" name="password" purpose="current-password" />
      </Form>
      <p>No password? Ask your administrator for a link, or run this on the server’s machine:</p>
      <Command>milepost link</Command>
    </Notice>
  );
}

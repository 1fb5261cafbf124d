/** A short form that sends one request, and says why when that is refused. */

import "./form.css";
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { RequestError } from "../api/http";
import { count } from "../values/numbers";

interface Props {
  /** The text of its button. */
  action: string;
  send(values: Record<string, string>): Promise<void>;
  children: ComponentChildren;
}

export function Form({ action, send, children }: Props) {
  const [busy, setBusy] = useState(false);
  const [failure, setFailure] = useState<Error & Partial<RequestError>>();
  const wait = useCountdown(failure);
  const submit = async (event: SubmitEvent) => {
    event.preventDefault();
    setBusy(true);
    setFailure(undefined);
    await send(Object.fromEntries(new FormData(event.target as HTMLFormElement)) as Record<string, string>).catch(
      setFailure,
    );
    setBusy(false);
  };
  const throttled = failure?.status === 429 && failure.retryAfter !== undefined;
  return (
    <form class="form" method="post" onSubmit={submit}>
      {children}
      {failure && !throttled && <p role="alert">{failure.message}</p>}
      {throttled && wait > 0 && (
        <p role="alert">
          Too many attempts. Try again in{" "}
          <span aria-live="off">{wait > 90 ? count(Math.ceil(wait / 60), "minute") : count(wait, "second")}</span>.
        </p>
      )}
      <button type="submit" class="button primary" disabled={busy || (throttled && wait > 0)}>
        {action}
      </button>
    </form>
  );
}

/** The whole seconds that are left of the wait that a refusal asks for. */
function useCountdown(failure: Partial<RequestError> | undefined): number {
  const [, redraw] = useState(0);
  const left = Math.max(Math.ceil(((failure?.retryAfter ?? 0) - Date.now()) / 1000), 0);
  useEffect(() => {
    if (left === 0) return;
    const timer = setInterval(() => redraw(Date.now()), 250);
    return () => clearInterval(timer);
  }, [left === 0]);
  return left;
}

type Purpose = "username" | "current-password" | "new-password";

/** One that may stay empty has a `hint` that says when. */
export function Field({
  label,
  name,
  purpose,
  hint,
}: {
  label: string;
  name: string;
  purpose: Purpose;
  hint?: string;
}) {
  const common = { class: "input", name, autocomplete: purpose, placeholder: hint, required: !hint };
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: either branch is its input
    <label>
      {label}
      {purpose === "username" ? (
        <input type="text" autocapitalize="none" spellcheck={false} {...common} />
      ) : (
        <input type="password" {...common} />
      )}
    </label>
  );
}

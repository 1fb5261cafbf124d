import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { request } from "../api/http";
import { Field, Form } from "../ui/Form";
import { Icon } from "../ui/Icon";

export function PasswordDialog({ onClose }: { onClose(): void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [changed, setChanged] = useState(false);
  useLayoutEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector("input")?.focus();
  }, []);
  const change = async ({ again, ...passwords }: Record<string, string>) => {
    if (again !== passwords.new) throw new Error("The two new passwords differ. Type them again.");
    await request("PUT", "/api/session/password", passwords);
    setChanged(true);
  };
  return (
    <dialog ref={dialog} class="dialog" aria-label="Change password" onClose={onClose}>
      <header>
        <h2>Change password</h2>
        <button type="button" class="icon-button" aria-label="Close" onClick={() => dialog.current?.close()}>
          <Icon name="close" />
        </button>
      </header>
      {changed ? (
        <p role="status">Your password is changed.</p>
      ) : (
        <Form action="Change password" send={change}>
          <Field label="Current password" name="old" purpose="current-password" hint="Empty if you have none yet" />
          <Field label="New password" name="new" purpose="new-password" />
          <Field label="New password again" name="again" purpose="new-password" />
        </Form>
      )}
    </dialog>
  );
}

import type { Status } from "../live/client";
import { useLive } from "../live/context";

const WORDS: Record<Status, [label: string, meaning: string]> = {
  connecting: ["Connecting", "Opening the live connection."],
  live: ["Live", "Changes appear as they are committed."],
  stale: ["Stale", "The tiles that are marked stale may be behind the server."],
  reconnecting: ["Reconnecting", "The connection is lost. This page catches up by itself when it is back."],
};

export function ConnectionStatus() {
  const status = useLive().status.value;
  const [label, meaning] = WORDS[status];
  return (
    <span class="connection" role="status" data-connection={status} title={meaning}>
      {label}
    </span>
  );
}

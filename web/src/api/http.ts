import { signal } from "@preact/signals";

/** True once the server has said that this browser has no session. */
export const signedOut = signal(false);

/** Rises when the session may have ended, or its role may have changed. */
export const sessionDoubts = signal(0);

export class RequestError extends Error {
  /** `status` is 0 when there was no reply. `retryAfter` is the time, as `Date.now()` gives it, to wait for. */
  constructor(
    message: string,
    readonly status: number,
    readonly retryAfter?: number,
  ) {
    super(message);
  }

  get temporary(): boolean {
    return this.status === 0 || this.status >= 500;
  }
}

export async function request<Reply>(method: string, path: string, json?: object): Promise<Reply> {
  const content = json && { body: JSON.stringify(json), headers: { "Content-Type": "application/json" } };
  const response = await fetch(path, { method, cache: "no-store", ...content }).catch(() => {
    throw new RequestError("The server is not answering. Check that it is running.", 0);
  });
  const body = await response.json().catch(() => undefined);
  if (response.status === 401) signedOut.value = true;
  if (!response.ok) {
    const seconds = Number(response.headers.get("Retry-After"));
    throw new RequestError(
      body?.error?.message ?? `The server answered with status ${response.status}.`,
      response.status,
      seconds > 0 ? Date.now() + seconds * 1000 : undefined,
    );
  }
  return body;
}

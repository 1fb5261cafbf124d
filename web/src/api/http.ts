import { signal } from "@preact/signals";

/** True once the server has said that this browser has no session. */
export const signedOut = signal(false);

export class RequestError extends Error {
  /** `status` is 0 when there was no reply. */
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }

  get temporary(): boolean {
    return this.status === 0 || this.status >= 500;
  }
}

export async function request<Reply>(method: string, path: string): Promise<Reply> {
  const response = await fetch(path, { method, cache: "no-store" }).catch(() => {
    throw new RequestError("The server is not answering. Check that it is running.", 0);
  });
  const body = await response.json().catch(() => undefined);
  if (response.status === 401) signedOut.value = true;
  if (!response.ok) {
    throw new RequestError(
      body?.error?.message ?? `The server answered with status ${response.status}.`,
      response.status,
    );
  }
  return body;
}

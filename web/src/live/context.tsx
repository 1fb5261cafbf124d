import { type ComponentChildren, createContext } from "preact";
import { useContext, useLayoutEffect, useMemo } from "preact/hooks";
import { sessionDoubts, signedOut } from "../api/http";
import { type Resource, useResource } from "../api/useResource";
import { LiveClient } from "./client";
import type { LiveView } from "./view";

const Live = createContext<LiveClient | undefined>(undefined);

function connect(): LiveClient {
  return new LiveClient({
    dial: () => new WebSocket(`${location.origin.replace(/^http/, "ws")}/api/live`),
    nextFrame: (draw) => requestAnimationFrame(draw),
    // Only HTTP can tell whether the session is the reason. A 401 signs the page out; an outage changes nothing.
    connectionLost: () => sessionDoubts.value++,
    sessionEnded: () => {
      signedOut.value = true;
    },
  });
}

export function LiveProvider({ children }: { children: ComponentChildren }) {
  const client = useMemo(connect, []);
  useLayoutEffect(() => () => client.close(), [client]);
  return <Live.Provider value={client}>{children}</Live.Provider>;
}

export function useLive(): LiveClient {
  return useContext(Live) as LiveClient;
}

export function useLiveView(): LiveView {
  const client = useLive();
  const view = useMemo(() => client.addView(), [client]);
  useLayoutEffect(() => () => client.removeView(view), [client, view]);
  return view;
}

/** A reply that depends on what is deployed, and follows redeploys. */
export function useDefinition<Data>(path: string): Resource<Data> {
  return useResource(path, useLive().definitions.value);
}

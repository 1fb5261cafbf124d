import { useEffect, useState } from "preact/hooks";
import { type RequestError, request } from "./http";

const RETRY_MS = 2000;

export interface Resource<Data> {
  data?: Data;
  error?: RequestError;
}

/** Fetches `path`, and again whenever `version` changes. Through an outage it keeps what it has, and keeps trying. */
export function useResource<Data>(path: string, version = 0): Resource<Data> {
  const [held, setHeld] = useState<Resource<Data> & { path?: string }>({});

  useEffect(() => {
    let wanted = true;
    const load = async () => {
      if (!wanted) return;
      try {
        const data = await request<Data>("GET", path);
        if (wanted) setHeld({ path, data });
      } catch (thrown) {
        if (!wanted) return;
        const error = thrown as RequestError;
        setHeld((old) => (error.temporary && old.path === path && old.data ? old : { path, error }));
        if (error.temporary) setTimeout(load, RETRY_MS);
      }
    };
    load();
    return () => {
      wanted = false;
    };
  }, [path, version]);

  return held.path === path ? held : {};
}

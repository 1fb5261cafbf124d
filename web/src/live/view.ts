import { signal } from "@preact/signals";
import type { Query } from "./protocol";
import type { Request, Requests } from "./requests";
import type { Page } from "./viewset";

export interface ViewState {
  page?: Page;
  error?: string;
  /** The query that `page` or `error` answers. */
  query?: Query;
  /** A newer query is waiting for its answer. */
  loading: boolean;
  /** The page may be behind the server. */
  stale: boolean;
}

/** What one tile follows. When its query changes, the old answer stays up, and live, until the new one is in. */
export class LiveView {
  readonly state = signal<ViewState>({ loading: true, stale: false });
  private shown?: Request;
  private coming?: Request;

  constructor(
    private readonly requests: Requests,
    private readonly changed: () => void,
  ) {}

  show(query: Query): void {
    if (JSON.stringify(query) === JSON.stringify((this.coming ?? this.shown)?.query)) return;
    if (this.coming) this.requests.close(this.coming);
    this.coming = this.requests.open(query);
    this.changed();
  }

  retry(): void {
    if (this.shown) this.requests.reopen(this.shown);
  }

  close(): void {
    for (const request of [this.shown, this.coming]) if (request) this.requests.close(request);
    this.shown = this.coming = undefined;
  }

  /** Brings `state` up to date, and leaves it alone when nothing has changed. */
  publish(connected: boolean): void {
    if (this.coming?.answered) {
      if (this.shown) this.requests.close(this.shown);
      [this.shown, this.coming] = [this.coming, undefined];
    }
    const { shown } = this;
    const page = shown?.error === undefined ? shown?.viewset?.page() : undefined;
    const next: ViewState = {
      page,
      error: shown?.error,
      query: shown?.query,
      loading: !shown || this.coming !== undefined,
      stale: shown !== undefined && page !== undefined && !(connected && this.requests.isCurrent(shown)),
    };
    const old = this.state.peek();
    if ((Object.keys(next) as (keyof ViewState)[]).some((key) => next[key] !== old[key])) this.state.value = next;
  }
}

/** The open requests of one connection and the viewsets that they share, kept true to the server's messages. */

import { Lag } from "./lag";
import type { ClientMessage, Query, ServerMessage } from "./protocol";
import { Viewset } from "./viewset";

export class Request {
  /** A new one each time it is opened, so that late answers to an earlier opening are ignored. */
  id = "";
  viewset?: Viewset;
  error?: string;
  /** Whether the server is following it on the present socket. */
  following = false;

  constructor(readonly query: Query) {}

  get answered(): boolean {
    return this.error !== undefined || this.viewset?.loaded === true;
  }
}

export class Requests {
  private readonly byId = new Map<string, Request>();
  private readonly viewsets = new Map<string, Viewset>();
  private lag = new Lag();
  private openings = 0;

  constructor(private readonly send: (message: ClientMessage) => void) {}

  open(query: Query): Request {
    const request = new Request(query);
    this.ask(request, false);
    return request;
  }

  close(request: Request): void {
    if (!this.byId.delete(request.id)) return;
    this.send({ close: request.id });
    this.release(request);
  }

  /** Starts a request afresh. It keeps its rows or its error until the answer comes. */
  reopen(request: Request): void {
    this.close(request);
    this.ask(request, false);
  }

  isCurrent({ following, viewset }: Request): boolean {
    return following && viewset !== undefined && !this.lag.isLate(viewset.id);
  }

  disconnected(): void {
    this.viewsets.clear();
    this.lag = new Lag();
    for (const request of this.byId.values()) request.following = false;
  }

  connected(): void {
    const requests = [...this.byId.values()];
    this.byId.clear();
    for (const request of requests) this.ask(request, request.error === undefined);
  }

  apply(message: ServerMessage): void {
    switch (message.type) {
      case "opened":
        this.attach(message.request, message.viewset);
        break;
      case "snapshot":
        this.lag.rowsArrived(message.viewset, message.commit);
        this.viewsets.get(message.viewset)?.replace(message);
        for (const request of this.following(message.viewset)) request.error = undefined;
        break;
      case "changes":
        this.lag.rowsArrived(message.viewset, message.commit);
        if (this.viewsets.get(message.viewset)?.advance(message) === false) {
          for (const request of this.following(message.viewset)) this.reopen(request);
        }
        break;
      case "progress":
        this.lag.progressed(message.commit, message.stale);
        break;
      case "error":
        this.fail(message.request ?? "", message.viewset, message.message);
        break;
      case "deployed":
        for (const request of [...this.byId.values()]) {
          if (request.error !== undefined && !request.following) this.reopen(request);
        }
        break;
    }
  }

  private ask(request: Request, resuming: boolean): void {
    const { viewset } = request;
    request.id = String(++this.openings);
    this.byId.set(request.id, request);
    const resume = resuming && viewset?.loaded ? { viewset: viewset.id, index: viewset.index } : undefined;
    this.send({ open: request.id, ...request.query, resume });
  }

  private attach(requestId: string, viewsetId: string): void {
    const request = this.byId.get(requestId);
    if (!request) return;
    this.release(request);
    const resumed = request.viewset?.id === viewsetId ? request.viewset : undefined;
    request.viewset = this.viewsets.get(viewsetId) ?? resumed ?? new Viewset(viewsetId);
    request.following = true;
    this.viewsets.set(viewsetId, request.viewset);
  }

  /** An error that names a viewset may heal with a snapshot. Any other ends the request. */
  private fail(requestId: string, viewsetId: string | undefined, message: string): void {
    const request = this.byId.get(requestId);
    if (!request) return;
    request.error = message;
    if (viewsetId) this.attach(requestId, viewsetId);
    else this.release(request);
  }

  private release(request: Request): void {
    request.following = false;
    const id = request.viewset?.id;
    if (id && this.following(id).length === 0) this.viewsets.delete(id);
  }

  private following(viewsetId: string): Request[] {
    return [...this.byId.values()].filter(({ following, viewset }) => following && viewset?.id === viewsetId);
  }
}

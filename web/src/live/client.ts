/**
 * The page's one live connection. A frame's messages are all applied before anything is drawn, and every view is
 * published in the same animation frame, so tiles move together. A hidden tab gets no animation frames: it only
 * keeps its rows current.
 */

import { batch, signal } from "@preact/signals";
import { Connection } from "./connection";
import type { ServerMessage } from "./protocol";
import { Requests } from "./requests";
import { LiveView } from "./view";

export type Status = "connecting" | "live" | "stale" | "reconnecting";

export interface Surroundings {
  dial(): WebSocket;
  nextFrame(draw: () => void): void;
  connectionLost(): void;
  sessionEnded(): void;
}

export class LiveClient {
  readonly status = signal<Status>("connecting");
  /** Rises whenever the definitions may have changed: after a deploy, and after any time without a socket. */
  readonly definitions = signal(0);
  private readonly views = new Set<LiveView>();
  private readonly requests = new Requests((message) => this.connection.send(message));
  private readonly connection: Connection;
  private drawing = false;

  constructor(private readonly surroundings: Surroundings) {
    this.connection = new Connection(surroundings.dial, {
      opened: () => {
        this.requests.connected();
        this.definitions.value++;
      },
      received: (frame) => this.receive(frame),
      lost: () => {
        this.requests.disconnected();
        surroundings.connectionLost();
      },
      linkChanged: () => this.drawSoon(),
      sessionEnded: surroundings.sessionEnded,
    });
  }

  addView(): LiveView {
    const view = new LiveView(this.requests, () => this.drawSoon());
    this.views.add(view);
    return view;
  }

  removeView(view: LiveView): void {
    view.close();
    this.views.delete(view);
  }

  close(): void {
    this.connection.close();
  }

  private receive(frame: ServerMessage[]): void {
    for (const message of frame) this.requests.apply(message);
    if (frame.some(({ type }) => type === "deployed")) this.definitions.value++;
    this.drawSoon();
  }

  private drawSoon(): void {
    if (this.drawing) return;
    this.drawing = true;
    this.surroundings.nextFrame(() => {
      this.drawing = false;
      batch(() => this.publish());
    });
  }

  private publish(): void {
    const { link } = this.connection;
    for (const view of this.views) view.publish(link === "open");
    const stale = link === "silent" || [...this.views].some((view) => view.state.peek().stale);
    this.status.value = link === "connecting" || link === "reconnecting" ? link : stale ? "stale" : "live";
  }
}

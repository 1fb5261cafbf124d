/** A socket that comes back by itself, and notices when the server goes quiet without closing it. */

import { type ClientMessage, SESSION_ENDED, type ServerMessage } from "./protocol";

// The server sends progress at least once a second.
export const SILENT_MS = 2500;
export const DEAD_MS = 10_000;
const CHECK_MS = 500;
const FIRST_RETRY_MS = 250;
export const LONGEST_RETRY_MS = 4000;

export type Link = "connecting" | "open" | "silent" | "reconnecting";

export interface ConnectionListener {
  opened(): void;
  received(frame: ServerMessage[]): void;
  /** The socket is gone. A browser cannot tell a refused handshake from a server that is down. */
  lost(): void;
  linkChanged(): void;
  sessionEnded(): void;
}

export class Connection {
  link: Link = "connecting";
  private socket?: WebSocket;
  private heardAt = 0;
  private failures = 0;
  private retry?: ReturnType<typeof setTimeout>;
  private readonly watchdog = setInterval(() => this.checkSilence(), CHECK_MS);

  constructor(
    private readonly dial: () => WebSocket,
    private readonly listener: ConnectionListener,
  ) {
    this.connect();
  }

  /** Dropped while there is no socket: `opened` is the time to say everything again. */
  send(message: ClientMessage): void {
    if (this.link === "open" || this.link === "silent") this.socket?.send(JSON.stringify(message));
  }

  close(): void {
    clearInterval(this.watchdog);
    clearTimeout(this.retry);
    this.hangUp();
  }

  private connect(): void {
    const socket = this.dial();
    this.socket = socket;
    this.heardAt = performance.now();
    socket.onopen = () => {
      this.heard();
      this.listener.opened();
    };
    socket.onmessage = (event) => {
      this.failures = 0;
      this.heard();
      this.listener.received(JSON.parse(event.data));
    };
    socket.onclose = (event) => {
      if (event.code !== SESSION_ENDED) return this.reconnect();
      this.close();
      this.listener.sessionEnded();
    };
  }

  private heard(): void {
    this.heardAt = performance.now();
    this.setLink("open");
  }

  private checkSilence(): void {
    const silence = performance.now() - this.heardAt;
    if (this.socket && silence > DEAD_MS) this.reconnect();
    else if (this.link === "open" && silence > SILENT_MS) this.setLink("silent");
  }

  private reconnect(): void {
    this.hangUp();
    this.setLink("reconnecting");
    // The jitter keeps a building's screens from all returning at the same instant.
    const delay = Math.min(FIRST_RETRY_MS * 2 ** this.failures++, LONGEST_RETRY_MS) * (1 - Math.random() / 2);
    this.retry = setTimeout(() => this.connect(), delay);
    this.listener.lost();
  }

  private hangUp(): void {
    if (!this.socket) return;
    this.socket.onopen = this.socket.onmessage = this.socket.onclose = null;
    this.socket.close();
    this.socket = undefined;
  }

  private setLink(link: Link): void {
    if (link === this.link) return;
    this.link = link;
    this.listener.linkChanged();
  }
}

import { effect } from "@preact/signals";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { LiveClient } from "./client";
import { DEAD_MS, LONGEST_RETRY_MS, SILENT_MS } from "./connection";
import { LATE_MS } from "./lag";
import type { ChangeRecord, ServerMessage } from "./protocol";
import type { LiveView } from "./view";

class Socket {
  sent: Record<string, unknown>[] = [];
  closed = false;
  onopen?: () => void;
  onmessage?: (event: { data: string }) => void;
  onclose?: (event: { code: number }) => void;
  send = (text: string) => this.sent.push(JSON.parse(text));
  close = () => {
    this.closed = true;
  };
}

let sockets: Socket[];
let frames: (() => void)[];
let client: LiveClient;
const sessionEnded = vi.fn();

const socket = () => sockets.at(-1) as Socket;
const lastRequest = () => socket().sent.findLast((message) => "open" in message)?.open as string;
const deliver = (...frame: ServerMessage[]) => socket().onmessage?.({ data: JSON.stringify(frame) });
const values = (view: LiveView) => view.state.value.page?.rows.map((row) => row.values[0]);
const query = (view: string, offset = 0) => ({ view, parameters: {}, offset, limit: 10 });
const progress = (...stale: string[]): ServerMessage => ({ type: "progress", commit: 1, stale });
const opened = (viewset: string, request = lastRequest()): ServerMessage => ({ type: "opened", request, viewset });

function snapshot(viewset: string, value: string): ServerMessage {
  return {
    type: "snapshot",
    viewset,
    index: 0,
    commit: 1,
    total: 1,
    offset: 0,
    ordered: false,
    columns: [],
    rows: [[1, [value]]],
  };
}

function changes(viewset: string, since: number, ...records: ChangeRecord[]): ServerMessage {
  return { type: "changes", viewset, since, index: since + 1, commit: 1, total: 1, records };
}

function draw(...frame: ServerMessage[]) {
  if (frame.length > 0) deliver(...frame);
  for (const callback of frames.splice(0)) callback();
}

function watch(name: string, value: string): LiveView {
  const view = client.addView();
  view.show(query(name));
  draw(opened(name), snapshot(name, value), progress());
  return view;
}

function reconnect() {
  socket().onclose?.({ code: 1006 });
  vi.advanceTimersByTime(LONGEST_RETRY_MS);
  socket().onopen?.();
}

beforeEach(() => {
  vi.useFakeTimers();
  [sockets, frames] = [[], []];
  client = new LiveClient({
    dial: () => {
      sockets.push(new Socket());
      return socket() as unknown as WebSocket;
    },
    nextFrame: (callback) => frames.push(callback),
    connectionLost: () => {},
    sessionEnded,
  });
  socket().onopen?.();
});

afterEach(() => {
  client.close();
  vi.useRealTimers();
});

test("views move together, once an animation frame, however many frames came", () => {
  const [left, right] = [watch("left", "0"), watch("right", "0")];
  const seen: string[] = [];
  effect(() => void seen.push(`${values(left)} ${values(right)}`));
  for (let index = 0; index < 100_000; index++) {
    const record: ChangeRecord = ["update", 1, [String(index + 1)]];
    deliver(changes("left", index, record), changes("right", index, record), progress());
  }
  expect(frames).toHaveLength(1);
  draw();
  expect(seen).toEqual(["0 0", "100000 100000"]);
});

test("a view that a frame leaves alone is not published again", () => {
  const [quiet] = [watch("quiet", "a"), watch("busy", "b")];
  const before = quiet.state.value;
  draw(changes("busy", 0, ["update", 1, ["c"]]), progress());
  expect(quiet.state.value).toBe(before);
});

test("a shared viewset outlives the first of its views", () => {
  const [first, second] = [watch("shared", "a"), watch("shared", "a")];
  client.removeView(first);
  draw(changes("shared", 0, ["update", 1, ["b"]]));
  expect(values(second)).toEqual(["b"]);
});

test("after a drop, views are stale until they resume, and missed changes count once", () => {
  const [first, second] = [watch("v", "a"), watch("v", "a")];
  draw(changes("v", 0, ["insert", 2, ["b"]]));
  socket().onclose?.({ code: 1006 });
  draw();
  expect([client.status.value, first.state.value.stale, values(first)]).toEqual(["reconnecting", true, ["a", "b"]]);

  vi.advanceTimersByTime(LONGEST_RETRY_MS);
  socket().onopen?.();
  draw();
  expect(client.status.value).toBe("stale");
  expect(socket().sent.map(({ resume }) => resume)).toEqual(Array(2).fill({ viewset: "v", index: 1 }));
  const missed = [changes("v", 1, ["delete", 1]), changes("v", 2, ["insert", 3, ["c"]])];
  draw(...socket().sent.flatMap(({ open }) => [opened("v", open as string), ...missed]), progress());
  expect([client.status.value, values(first), values(second)]).toEqual(["live", ["b", "c"], ["b", "c"]]);
  expect(socket().sent).toHaveLength(2);
});

test("a restarted server's new viewset replaces the old, and definitions are fetched again", () => {
  const view = watch("old", "a");
  const definitions = client.definitions.value;
  reconnect();
  draw(opened("new"), snapshot("new", "b"), progress());
  expect([values(view), view.state.value.stale]).toEqual([["b"], false]);
  expect(client.definitions.value).toBeGreaterThan(definitions);
});

test("a gap in the change lists is never applied", () => {
  const view = watch("v", "a");
  draw(changes("v", 5, ["update", 1, ["wrong"]]));
  expect([values(view), view.state.value.stale]).toEqual([["a"], true]);
  expect(socket().sent.at(-1)).not.toHaveProperty("resume");
  draw(opened("v"), snapshot("v", "right"));
  expect([values(view), view.state.value.stale]).toEqual([["right"], false]);
});

test("only the viewsets that progress names are stale, and only after a second", () => {
  const views = [watch("slow", "a"), watch("fast", "b")];
  draw(progress("slow"));
  expect([client.status.value, views[0]?.state.value.stale]).toEqual(["live", false]);
  vi.advanceTimersByTime(LATE_MS + 1);
  draw(progress("slow"));
  expect([client.status.value, ...views.map((view) => view.state.value.stale)]).toEqual(["stale", true, false]);
  draw(progress());
  expect(client.status.value).toBe("live");
});

test.each([
  [2, false],
  [8, true],
])("a view that stays %i commits of 200 ms behind is stale: %s", (behind, stale) => {
  const view = watch("v", "a");
  for (let index = 0; index < 20; index++) {
    vi.advanceTimersByTime(200);
    const commit = index + 10;
    draw({ ...changes("v", index), commit: commit - behind } as ServerMessage, {
      type: "progress",
      commit,
      stale: ["v"],
    });
  }
  expect(view.state.value.stale).toBe(stale);
});

test("a silent socket is stale, and then replaced", () => {
  const view = watch("v", "a");
  const silent = socket();
  vi.advanceTimersByTime(SILENT_MS + 500);
  draw();
  expect([client.status.value, view.state.value.stale]).toEqual(["stale", true]);
  draw(progress());
  expect(client.status.value).toBe("live");
  vi.advanceTimersByTime(DEAD_MS + 1000);
  expect([silent.closed, sockets.length]).toEqual([true, 2]);
});

test("retries back off to a ceiling", () => {
  const waits = Array.from({ length: 8 }, () => {
    const [dialled, start] = [sockets.length, performance.now()];
    socket().onclose?.({ code: 1006 });
    while (sockets.length === dialled) vi.advanceTimersByTime(10);
    return performance.now() - start;
  });
  expect(waits[0]).toBeLessThanOrEqual(250);
  expect(Math.min(...waits.slice(4))).toBeGreaterThanOrEqual(LONGEST_RETRY_MS / 2);
  expect(Math.max(...waits)).toBeLessThanOrEqual(LONGEST_RETRY_MS);
});

test("an ended session is not retried", () => {
  socket().onclose?.({ code: 4401 });
  vi.advanceTimersByTime(60_000);
  expect([sessionEnded.mock.calls.length, sockets.length]).toEqual([1, 1]);
});

test("the old page stays live until the new one is in, and is then closed", () => {
  const view = watch("v", "a");
  const first = lastRequest();
  view.show(query("v", 100));
  const overtaken = lastRequest();
  view.show(query("v", 200));
  draw(opened("v100", overtaken), snapshot("v100", "skipped"), changes("v", 0, ["update", 1, ["b"]]));
  expect([values(view), view.state.value.loading]).toEqual([["b"], true]);
  draw(opened("v200"), snapshot("v200", "c"));
  expect([values(view), view.state.value.loading]).toEqual([["c"], false]);
  expect(socket().sent.flatMap(({ close }) => close ?? [])).toEqual([overtaken, first]);
});

test("a failing view heals with a snapshot, and an ended request is retried after a deploy", () => {
  const view = watch("v", "a");
  const error = { type: "error", request: lastRequest(), code: "invalid", message: "Overflow" } as const;
  draw({ ...error, viewset: "v" }, progress("v"));
  expect([view.state.value.error, values(view)]).toEqual(["Overflow", undefined]);
  draw(snapshot("v", "b"), progress());
  expect([view.state.value.error, values(view)]).toEqual([undefined, ["b"]]);

  draw(error, { type: "deployed" });
  expect(view.state.value.error).toBe("Overflow");
  draw(opened("w"), snapshot("w", "c"));
  expect([view.state.value.error, values(view)]).toEqual([undefined, ["c"]]);
});

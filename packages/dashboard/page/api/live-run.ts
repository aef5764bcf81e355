import { decodeCells } from "../../src/live/cells.ts";
import type { Frame } from "../../src/live/frame.ts";
import { type Feed, useFeed } from "./feed.ts";
import { fetchApi, readTextChunks } from "./request.ts";

/** The server sends something at least every 5 s, so a longer silence means a dead connection. */
const IDLE_TIMEOUT_MILLIS = 15_000;

export interface LiveRun extends Omit<Frame, "cells"> {
  cells: Uint8Array;
}

export function useLiveRun(run: string): Feed<LiveRun> {
  return useFeed(run, (signal) => readFrames(run, signal));
}

async function* readFrames(run: string, signal: AbortSignal): AsyncGenerator<LiveRun> {
  const idleAbort = new AbortController();
  const startIdleTimer = (): number => window.setTimeout(() => idleAbort.abort(), IDLE_TIMEOUT_MILLIS);
  let timer = startIdleTimer();
  let cells: Uint8Array | undefined;
  let unread = "";
  try {
    const response = await fetchApi(`/runs/${run}/live`, {
      signal: AbortSignal.any([signal, idleAbort.signal]),
    });
    for await (const text of readTextChunks(response)) {
      clearTimeout(timer);
      timer = startIdleTimer();
      const lines = (unread + text).split("\n");
      unread = lines.pop() ?? "";
      for (const line of lines.filter((line) => line.startsWith("data: "))) {
        const frame: Frame = JSON.parse(line.slice("data: ".length));
        cells = decodeCells(frame.cells, frame.status.total, cells);
        yield { ...frame, cells };
      }
    }
    throw new Error("The stream ended.");
  } finally {
    clearTimeout(timer);
  }
}

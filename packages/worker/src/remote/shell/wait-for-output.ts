import { addAbortListener } from "node:events";
import { toSingleLine } from "#ssh/login-errors";
import type { Shell } from "#ssh/transport";
import { createConnectionLostError, createProtocolError, createResponseTimeoutError } from "./errors.ts";
import { MAX_EXTRA_BYTES } from "./request-channel.ts";

const STDERR_WAIT_MILLIS = 1000;

export interface OutputWaitOptions {
  signal: AbortSignal;
  /** Milliseconds. Left out, only the signal and the shell's end stop the wait. */
  responseTimeout?: number;
  /** The error for a wait that runs out, if there is a better one than "the host is silent". */
  onTimeout?(): Error | undefined;
}

/** Waits until `isDone` accepts the new output of both streams. For shells that have not loaded `remote/`. */
export async function waitForOutput(
  shell: Shell,
  { signal, responseTimeout, onTimeout }: OutputWaitOptions,
  isDone: (output: string) => boolean,
): Promise<void> {
  signal.throwIfAborted();
  using cleanup = new DisposableStack();
  const { promise, resolve, reject } = Promise.withResolvers<void>();
  let output = "";
  const listen = (stream: "stdout" | "stderr", event: string, listener: (chunk: Buffer) => void): void => {
    shell[stream].on(event, listener);
    cleanup.defer(() => shell[stream].off(event, listener));
  };
  for (const stream of ["stdout", "stderr"] as const) {
    listen(stream, "data", (chunk) => {
      output += chunk.toString();
      try {
        if (output.length > MAX_EXTRA_BYTES)
          throw createProtocolError("more output than the size limit allows");
        if (isDone(output)) resolve();
      } catch (error) {
        reject(error);
      }
    });
  }
  // The reason for an exit is often on stderr, which can arrive after stdout has ended.
  const rejectAsLost = (): void => reject(createConnectionLostError(toSingleLine(output), shell.exitStatus));
  let _stderrTimer: NodeJS.Timeout | undefined;
  for (const event of ["end", "close", "error"]) {
    listen("stdout", event, () => {
      _stderrTimer ??= cleanup.use(setTimeout(rejectAsLost, shell.stderr.readable ? STDERR_WAIT_MILLIS : 0));
      listen("stderr", "end", rejectAsLost);
    });
  }

  cleanup.use(addAbortListener(signal, () => reject(signal.reason)));
  if (responseTimeout)
    cleanup.use(
      setTimeout(() => reject(onTimeout?.() ?? createResponseTimeoutError(responseTimeout)), responseTimeout),
    );
  await promise;
}

import { PassThrough } from "node:stream";
import type { Shell } from "#ssh/transport";

/**
 * On a terminal, exit notifications share stdout with replies. This separates them again: the text from each
 * `delimiter` to the end of its line goes to stderr.
 */
export function splitTerminalOutput(shell: Shell, delimiter: string): Shell {
  const stdout = new PassThrough();
  const stderr = new PassThrough();
  let pending = "";
  let isInNotification = false;

  function takeBytes(length: number): Buffer {
    const taken = pending.slice(0, length);
    pending = pending.slice(length);
    return Buffer.from(taken, "latin1");
  }

  shell.stdout.on("data", (chunk: Buffer) => {
    pending += chunk.toString("latin1");
    for (
      let index = pending.indexOf(isInNotification ? "\n" : delimiter);
      index >= 0;
      index = pending.indexOf(isInNotification ? "\n" : delimiter)
    ) {
      if (isInNotification) stderr.write(takeBytes(index + 1));
      else {
        stdout.write(takeBytes(index));
        takeBytes(delimiter.length);
      }
      isInNotification = !isInNotification;
    }
    if (isInNotification) stderr.write(takeBytes(pending.length));
    else stdout.write(takeBytes(pending.length - getPartialMatchLength(pending, delimiter)));
  });
  shell.stderr.resume();
  for (const event of ["end", "close", "error"]) {
    shell.stdout.on(event, () => {
      stdout.end();
      stderr.end();
    });
  }
  return { ...shell, stdout, stderr };
}

/** Returns the length of the longest suffix of `text` that is a proper prefix of `delimiter`. */
function getPartialMatchLength(text: string, delimiter: string): number {
  let length = delimiter.length - 1;
  while (length > 0 && !text.endsWith(delimiter.slice(0, length))) length--;
  return length;
}

import { PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { splitTerminalOutput } from "./terminal.ts";

test("exit notifications are separated from a terminal's output, wherever its chunks end", async () => {
  const output = "reMARKring one\nply MAR\nMARKring two\n\n";
  for (let size = 1; size <= output.length; size++) {
    const [stdin, stdout, stderr] = [new PassThrough(), new PassThrough(), new PassThrough()];
    const split = splitTerminalOutput({ stdin, stdout, stderr, close() {} }, "MARK");
    for (let offset = 0; offset < output.length; offset += size)
      stdout.emit("data", Buffer.from(output.slice(offset, offset + size)));
    stdout.end();
    expect(await text(split.stdout)).toBe("reply MAR\n\n");
    expect(await text(split.stderr)).toBe("ring one\nring two\n");
  }
});

import { expect, test } from "vitest";
import { splitHostLines } from "./host-lines.ts";

async function collectLines(...chunks: [host: string, bytes: string | Uint8Array][]): Promise<string[]> {
  async function* source() {
    for (const [host, bytes] of chunks) yield { host, stream: "stdout" as const, bytes: Buffer.from(bytes) };
  }
  const all: string[] = [];
  for await (const { host, lines } of splitHostLines(source()))
    all.push(...lines.map((line) => `${host}:${line}`));
  return all;
}

test("hosts' lines are reassembled, even when split inside a character, and an unterminated line is emitted", async () => {
  const euro = Buffer.from("€\nlast");
  expect(
    await collectLines(["a", "on"], ["b", euro.subarray(0, 1)], ["a", "e\r\n\n"], ["b", euro.subarray(1)]),
  ).toEqual([...["a:one", "a:", "b:€", "b:last"]]);
});

test("output with no newline is emitted in chunks", async () => {
  const chunk = "x".repeat(40_000);
  const lines = await collectLines(["a", chunk], ["a", chunk], ["a", chunk]);
  expect(lines.map((line) => line.length - 2)).toEqual([80_000, 40_000]);
});

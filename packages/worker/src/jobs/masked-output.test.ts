import { expect, test } from "vitest";
import { maskOutput, readMaskedSlice } from "./masked-output.ts";

const secrets = ["hunter2"];

async function readText(stream: string, range: { offset: number; length: number }, isRunning = false) {
  const bytes = Buffer.from(stream);
  const readSlice = async ({ offset, length }) => ({
    // A host may return fewer bytes than were requested.
    bytes: bytes.subarray(offset, offset + Math.min(length, 5)),
    size: bytes.length,
  });
  return (await readMaskedSlice(readSlice, range, { secrets, isRunning }))?.bytes.toString();
}

test.for([1, 3, 4, 100])("a secret is masked in slices of %i bytes", async (length) => {
  const stream = "a hunter2 b hunter2 hunt";
  let text = "";
  while (text.length < stream.length) text += await readText(stream, { offset: text.length, length });
  expect(text).toBe("a ******* b ******* hunt");
});

test("a slice that counts from the end masks a secret that begins before it", async () => {
  expect(await readText("login hunter2 failed", { offset: -10, length: 10 })).toBe("*** failed");
});

test("the beginning of a secret is withheld until the running job has printed more", async () => {
  expect(await readText("a hunt", { offset: 0, length: 100 }, true)).toBe("a ");
  expect(await readText("a hunter2", { offset: 2, length: 100 }, true)).toBe("*******");
  expect(await readText("a hunted", { offset: 2, length: 100 }, true)).toBe("hunted");
});

test("the parts of a secret on both sides of a cut are masked", () => {
  const capture = { head: Buffer.from("a hunt"), tail: Buffer.from("er2 b"), size: 100 };
  const { head, tail } = maskOutput({ stdout: capture, stderr: capture }, secrets).stdout;
  expect([String(head), String(tail)]).toEqual(["a ****", "*** b"]);
});

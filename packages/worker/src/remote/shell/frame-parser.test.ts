import * as fc from "fast-check";
import { expect, test } from "vitest";
import { FrameParser } from "./frame-parser.ts";

const NONCE = "0f8fad5b-d9cb-469f-a165-70867728950e";
const bytes = fc.uint8Array().map((array) => Buffer.from(array));

test("a reply is read the same however it is split, and whatever comes before it", async () => {
  const property = fc.property(
    bytes,
    fc.array(bytes),
    fc.integer({ min: 1, max: 90 }),
    (noise, fields, step) => {
      const parts = [noise, `${NONCE}<`, ...fields.flatMap((field) => [field, `${NONCE},`]), `${NONCE}>next`];
      const stream = Buffer.concat(parts.map((part) => Buffer.from(part)));
      const frame = new FrameParser(NONCE, stream.length);
      let offset = 0;
      let parsed: ReturnType<FrameParser["parseChunk"]>;
      for (; !parsed && offset < stream.length; offset += step)
        parsed = frame.parseChunk(stream.subarray(offset, offset + step));
      expect(parsed?.fields).toEqual(fields);
      expect(`${parsed?.rest}${stream.subarray(offset)}`).toBe("next");
    },
  );
  await fc.assert(property, { seed: 1 });
});

test.each([`a${NONCE},${NONCE}>`, `${NONCE}<a${NONCE},stray${NONCE}>`, "x".repeat(201)])(
  "%s is rejected as a protocol error",
  (reply) => {
    expect(() => new FrameParser(NONCE, 200).parseChunk(Buffer.from(reply))).toThrow(/the host's shell sent/);
  },
);

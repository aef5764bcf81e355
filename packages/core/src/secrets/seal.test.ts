import { expect, test } from "vitest";
import { Sealer } from "./seal.ts";

const sealer = new Sealer(["the first secret"]);
const DECRYPTION_ERROR = expect.objectContaining({
  code: expect.stringMatching(/^(seal_broken|secret_mismatch|not_sealed)$/),
});

test("a sealed value decrypts only with its own context", () => {
  const sealed = sealer.encryptJson({ line: "uptime" }, "run1 target 0");
  expect(sealer.decryptJson(sealed, "run1 target 0")).toEqual({ line: "uptime" });
  expect(() => sealer.decryptJson(sealed, "run1 target 1")).toThrow(DECRYPTION_ERROR);
});

test("a value that is modified or truncated at any byte is rejected", () => {
  const sealed = sealer.encrypt(Buffer.from("uptime"), "here");
  for (const index of sealed.keys()) {
    const changed = Buffer.from(sealed);
    changed[index] ^= 1;
    expect(() => sealer.decrypt(changed, "here")).toThrow(DECRYPTION_ERROR);
    expect(() => sealer.decrypt(sealed.subarray(0, index), "here")).toThrow(DECRYPTION_ERROR);
  }
});

test("equal values have different ciphertexts", () => {
  const sealed = Array.from({ length: 1000 }, () => sealer.encryptJson("uptime", "here"));
  expect(new Set(sealed).size).toBe(1000);
  expect(sealer.decryptJson(sealed[999], "here")).toBe("uptime");
});

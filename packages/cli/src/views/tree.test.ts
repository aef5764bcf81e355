import { expect, test } from "vitest";
import { toFileName } from "./tree.ts";

test("an ordinary host's file has its name", () => {
  expect(["web1.example", "::1", "bücher"].map(toFileName)).toEqual(["web1.example", "::1", "bücher"]);
});

test("every host gets a unique file name inside the directory", () => {
  const hosts = [".", "..", "../x", "/etc/x", "a/b", "a%2Fb", "a\0b", "é".repeat(300), `${"é".repeat(300)}x`];
  const names = hosts.map(toFileName);
  expect(new Set(names).size).toBe(hosts.length);
  for (const name of names) {
    expect(name).toMatch(/^[^./\0][^/\0]*$/);
    expect(Buffer.byteLength(name)).toBeLessThanOrEqual(255);
  }
});

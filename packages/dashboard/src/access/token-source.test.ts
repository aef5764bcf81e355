import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { resolveTokens } from "./token-source.ts";

const directory = mkdtempSync(join(tmpdir(), "hostwave-tokens-"));
afterAll(() => rmSync(directory, { recursive: true }));
const source = { env: {}, seedFile: join(directory, "home/seed"), fleet: "a", onWarning() {} };

test("generated tokens last until their private seed is deleted, and are valid only for their own fleet", () => {
  const tokens = resolveTokens(source);
  expect(statSync(source.seedFile).mode & 0o777).toBe(0o600);
  expect(resolveTokens(source)).toEqual(tokens);
  expect(resolveTokens({ ...source, fleet: "b" }).operator).not.toBe(tokens.operator);
  rmSync(source.seedFile);
  expect(resolveTokens(source).operator).not.toBe(tokens.operator);
});

test("if the seed cannot be stored, tokens are still generated, with a warning", () => {
  const unwritableSource = { ...source, seedFile: "/dev/null/seed", onWarning: vi.fn() };
  expect(resolveTokens(unwritableSource).operator).not.toBe(resolveTokens(unwritableSource).operator);
  expect(unwritableSource.onWarning).toHaveBeenCalledWith(expect.stringContaining("until this server stops"));
});

test("a weak token, or one token for both roles, is refused", () => {
  const token = "0123456789abcdef";
  expect(resolveTokens({ ...source, env: { HOSTWAVE_TOKEN: token } }).operator).toBe(token);
  expect(() => resolveTokens({ ...source, env: { HOSTWAVE_READ_TOKEN: "short" } })).toThrow("16 or more");
  expect(() =>
    resolveTokens({ ...source, env: { HOSTWAVE_TOKEN: token, HOSTWAVE_READ_TOKEN: token } }),
  ).toThrow("equals");
});

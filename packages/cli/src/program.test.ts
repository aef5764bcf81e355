import { globSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createProgram, loadCommand } from "./program.ts";

// Commander derives property names from the flags at run time, so the compiler cannot detect a mismatch.
test("every property of a Flags interface is set by a declared flag", async () => {
  const program = createProgram();
  await Promise.all(program.commands.map(loadCommand));
  const listAttributes = ({ options, commands }) => [
    ...options.map((option) => option.attributeName()),
    ...commands.flatMap(listAttributes),
  ];
  const properties = globSync(`${import.meta.dirname}/**/*.ts`)
    .flatMap((file) => readFileSync(file, "utf8").match(/^(?:export )?interface \w+Flags\b.*?\}/gms) ?? [])
    .flatMap((declaration) => declaration.match(/(?<=^ {2})\w+(?=\??:)/gm) ?? []);

  expect(properties).toContain("dryRun");
  expect(new Set(properties).difference(new Set(listAttributes(program)))).toEqual(new Set());
});

import { expect, test } from "vitest";
import { createProgram, loadCommand } from "../program.ts";
import { findCompletions } from "./candidates.ts";

test.each([
  ["re", ["retry", "results", "report", "resume", "reject", "refresh"]],
  ["--redis url ru", ["run", "runs"]],
  ["run all --max-r", ["--max-running", "--max-running-per"]],
  ["run -m s", ["shell", "script"]],
  ["run --host-key-checking ", ["strict", "accept-new", "off"]],
  ["run -i ", []],
  ["run all -- --ma", []],
  ["status ", ["last"]],
  ["status last ", []],
  ["workers ", ["list", "drain", "resize"]],
])("%j completes to %j", async (line, expected) => {
  expect(await findCompletions(createProgram(), line.split(" "), loadCommand)).toEqual(expected);
});

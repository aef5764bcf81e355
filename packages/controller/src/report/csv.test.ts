import { expect, test } from "vitest";
import { formatCsvLines } from "./csv.ts";

async function formatRow(stdout: string): Promise<string | undefined> {
  const lines: string[] = [];
  const result = { rc: -9, stdout };
  for await (const line of formatCsvLines([
    { host: "web1", index: 0, state: "failed", jid: "r.0.0", started: true, polls: 0, result },
  ]))
    lines.push(line);
  return lines[1];
}

test.each([
  ["plain", "plain"],
  ['a,"b"\nc', '"a,""b""\nc"'],
  ["=1+1", "'=1+1"],
  ["  @SUM(A1)", "'  @SUM(A1)"],
  ["-rw-r--r--", "'-rw-r--r--"],
  ["\t+1", '"\'\t+1"'],
])("the output %j is the cell %j, and a number stays a number", async (stdout, cell) => {
  expect(await formatRow(stdout)).toBe(`web1,failed,true,,-9,,${cell},,,,r.0.0\r\n`);
});

import { expect, test } from "vitest";
import { formatResultDiff } from "./diff.ts";
import { OutcomeGrouper } from "./grouping.ts";

test.for([
  [{ before: "", after: "a\n" }, "--- before\n+++ after\n@@ -0,0 +1 @@\n+a"],
  [
    { before: "a\n", after: "b", before_header: "/etc/x" },
    "--- before: /etc/x\n+++ after\n@@ -1 +1 @@\n-a\n+b\n\\ No newline at end of file",
  ],
  [[{ before: { path: "x" }, after: { path: "x" } }, { prepared: "as it is\n" }, null], "as it is"],
  [{ dst_binary: 1, after: "a" }, "diff skipped: destination file appears to be binary"],
])("the diff %j is printed as Ansible prints it", ([diff, text]) => {
  expect(formatResultDiff({ changed: true, diff })).toBe(text);
  expect(formatResultDiff({ changed: false, diff })).toBe("");
});

test("texts with too many edits to align are shown as one replacement", () => {
  const lines = (mark) => Array.from({ length: 1500 }, (_, at) => `${mark}${at}\n`).join("");
  const text = formatResultDiff({ changed: true, diff: { before: lines("a"), after: lines("b") } });
  expect(text).toContain("@@ -1,1500 +1,1500 @@\n-a0\n");
  expect(text.split("\n")).toHaveLength(3003);
});

test("hosts are grouped when they have the same change, even if their files differ elsewhere", () => {
  const grouping = new OutcomeGrouper();
  for (const [host, last, added] of [
    ["a1", "x", "new"],
    ["a2", "y", "new"],
    ["a3", "x", "other"],
  ]) {
    const before = `1\n2\n3\n${last}\n`;
    const result = { changed: true, diff: { before, after: `${added}\n${before}` } };
    grouping.add({ host, state: "ok", started: true, result });
  }
  expect(grouping.getGroups().map(({ hosts }) => hosts)).toEqual([["a1", "a2"], ["a3"]]);
});

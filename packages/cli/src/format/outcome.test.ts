import { expect, test } from "vitest";
import { createColours } from "../terminal/colours.ts";
import { formatOutcome, type PrintableOutcome } from "./outcome.ts";

const colours = createColours(false);
const createOutcome = (
  state: PrintableOutcome["state"],
  result: object,
  error?: PrintableOutcome["error"],
): PrintableOutcome => ({
  state,
  started: true,
  result: { changed: true, ...result },
  error,
});

test.each<[PrintableOutcome, string, string]>([
  [
    createOutcome("ok", { rc: 0, stdout: "a\nb" }),
    "CHANGED | rc=0 >>\na\nb",
    "CHANGED | rc=0 | (stdout) a\\nb",
  ],
  [
    createOutcome("failed", { rc: 3, stdout: "a", stderr: "e", msg: "non-zero return code" }),
    "FAILED | rc=3 >>\na\ne",
    "FAILED | rc=3 | (stdout) a (stderr) e",
  ],
  [
    createOutcome("timed_out", { stdout: "begun" }, { code: "time_limit", message: "Stopped after 2 s." }),
    "TIMED_OUT >>\nbegun\nStopped after 2 s.",
    "TIMED_OUT | (stdout) begun (msg) Stopped after 2 s.",
  ],
  [
    { state: "unreachable", started: false, error: { code: "refused", message: "Refused." } },
    "UNREACHABLE | Refused.\n    The command did not start.",
    "UNREACHABLE | Refused.\\nThe command did not start.",
  ],
  [
    { state: "skipped", started: false, result: { rc: 0, msg: "/x exists" } },
    "SKIPPED | /x exists",
    "SKIPPED | /x exists",
  ],
  [{ state: "running", started: true, outOfContact: true }, "OUT OF CONTACT", "OUT OF CONTACT"],
])("a command's outcome %j prints in full and on one line", (outcome, full, oneLine) => {
  expect(formatOutcome("web1", outcome, { module: "shell", colours })).toBe(`web1 | ${full}`);
  expect(formatOutcome("web1", outcome, { module: "shell", colours, oneLine: true })).toBe(
    `web1 | ${oneLine}`,
  );
});

test("another module's result prints as JSON, with its keys sorted", () => {
  expect(
    formatOutcome("web1", createOutcome("ok", { changed: false, ping: "pong" }), { module: "ping", colours }),
  ).toBe('web1 | SUCCESS => {\n    "changed": false,\n    "ping": "pong"\n}');
  expect(
    formatOutcome("web1", createOutcome("failed", { rc: 1 }), { module: "mine", colours, oneLine: true }),
  ).toBe('web1 | FAILED! => {"changed": true,"failed": true,"rc": 1}');
});

test("a host that may have run the command is never said not to have", () => {
  const unresponsive: PrintableOutcome = {
    state: "unknown",
    started: null,
    error: { code: "silent", message: "No answer." },
  };
  expect(formatOutcome("web1", unresponsive, { module: "shell", colours })).toContain("may have started");
});

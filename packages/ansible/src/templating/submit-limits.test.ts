import { beforeEach, expect, test } from "vitest";
import { runWithCpuBudget } from "#core/time/cpu-budget";
import { Scope } from "#jinja/environment/scope";
import { runBlockingCall, setEvaluationMonitor } from "#jinja/limits/monitor";
import { createSubmitMonitor } from "#jinja/limits/submit-limits";
import { renderValue } from "./render.ts";

const BACKTRACKING_INPUT = `${"a".repeat(60)}!`;
const renderWithVariables = (template, variables = {}) =>
  renderValue(template, new Scope([{ variables, templated: true }]));

beforeEach(() => setEvaluationMonitor(createSubmitMonitor(0.1)));

test.for([
  String.raw`word | regex_search('^(\w+\s?)+$')`,
  String.raw`word | regex_replace('^(\w+\s?)+$', '')`,
  String.raw`word | regex_findall('^(\w+\s?)+$')`,
  String.raw`word is match('(\w+\s?)+$')`,
  "range(1000) | product(range(1000)) | map('product', range(1000)) | length",
  "range(5000) | map('center', 1000000) | map('upper') | list | length",
  "range(50000) | batch(1) | unique | length",
  "[[0] * 100000] * 100000",
  "([[0] * 100000] * 100000) | to_json",
  "([[0] * 100000] * 100000) | flatten",
  "([[0] * 100000] * 100000) | string",
])("%s is stopped, and named", (expression) => {
  expect(() => renderWithVariables(`{{ ${expression} }}`, { word: BACKTRACKING_INPUT })).toThrow(
    expect.objectContaining({ code: "template_timeout", message: expect.stringContaining(expression) }),
  );
});

test("errors='ignore' does not suppress a timeout", () => {
  const variables = { word: BACKTRACKING_INPUT, slow: "{{ word is match('(a+)+$') }}" };
  expect(() =>
    renderWithVariables("{{ 1 | default(lookup('vars', 'slow', errors='ignore')) }}", variables),
  ).toThrow("was stopped");
});

test("a template that was stopped on one host still gives its value on another", () => {
  const template = "{{ word is match('(a+)+$') }}";
  expect(() => renderWithVariables(template, { word: BACKTRACKING_INPUT })).toThrow(
    /more than 0.1 s of CPU time$/,
  );
  expect(() => renderWithVariables(template, { word: BACKTRACKING_INPUT })).toThrow("on another host");
  expect(renderWithVariables(template, { word: "aaa" })).toBe(true);
});

test("waiting for another program does not count towards the time limit", () => {
  const slow = () => runBlockingCall(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200));
  expect(renderWithVariables("{{ slow | upper }}", { slow })).toBe("TIMED-OUT");
});

test("time in which the thread gets no CPU does not count towards the time limit", () => {
  const descheduled = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
  expect(renderWithVariables("{{ descheduled }} {{ range(3) | list | length }}", { descheduled })).toBe(
    "timed-out 3",
  );
});

test("uninterruptible work is limited by its CPU time too", () => {
  const descheduled = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
  expect(runWithCpuBudget(50, descheduled)?.result).toBe("timed-out");
});

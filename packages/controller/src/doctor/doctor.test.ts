import { expect, test } from "vitest";
import { VERSION } from "#core/version";
import { evaluateHost } from "./hosts.ts";
import { checkSecrets, checkWorkers } from "./workers.ts";

const STRONG_SECRET = "x".repeat(32);
const createWorker = (fields) => ({
  id: "w",
  zone: "default",
  version: VERSION,
  fileLimit: 65536,
  hosts: 0,
  ...fields,
});
const getLevels = (diagnostics) => diagnostics.map(({ level }) => level);

test.for([
  [["a"], [["a"]], "ok"],
  [["a", "b"], [["b", "a"]], "ok"],
  [["a"], [["b", "a"]], "problem"],
  [
    ["a", "b", "c"],
    [
      ["b", "a"],
      ["c", "a"],
    ],
    "problem",
  ],
  [[], [["a"]], "problem"],
  [["a"], [[]], "problem"],
  [[], [[]], "warning"],
])("secrets %j here and %j on the workers are %s", ([localSecrets, workerSecrets, level]) => {
  const workers = workerSecrets.map((secrets) => createWorker({ secrets }));
  expect(getLevels(checkSecrets([STRONG_SECRET], localSecrets, workers))).toEqual([level]);
});

test("a low file limit and another version are warnings that name the worker", () => {
  const diagnostics = checkWorkers([
    createWorker({ id: "small", fileLimit: 256 }),
    createWorker({ id: "old", version: "0.0.1" }),
  ]);
  expect(diagnostics.slice(1)).toMatchObject([
    { level: "warning", message: expect.stringMatching(/^old: /) },
    {
      level: "warning",
      message: expect.stringMatching(/^small: .* 256/),
      fix: expect.stringContaining("ulimit"),
    },
  ]);
});

test("a host whose logind kills jobs, and whose disk is nearly full, gets a fix for each", () => {
  const diagnostics = evaluateHost("web1", {
    user: "ana",
    dir: "/jobs",
    freeBytes: 2 ** 20,
    killUserProcesses: true,
  });
  expect(diagnostics).toMatchObject([
    { level: "problem", fix: expect.stringContaining("KillUserProcesses=no") },
    { level: "warning", fix: expect.stringContaining("hostwave_job_dir") },
  ]);
});

// Result keys and module selection that only a play has.
import { afterAll, beforeAll, expect, test } from "vitest";
import { getTestAnsible } from "../fleet/ansible.ts";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { writePlay } from "../play/run-tasks.ts";

let fleet: TestFleet;
beforeAll(async () => {
  fleet = await startTestFleet({ hosts: 1, workerArgs: ["--allow-local"] });
});
afterAll(() => fleet[Symbol.asyncDispose]());

async function expectPlayToPass(tasks: object[], env = {}) {
  await writePlay(fleet, tasks);
  const { code, stdout, stderr } = await fleet.hostwave(["play", "site.yml"], { env });
  expect(code, stdout + stderr).toBe(0);
}

const assertThat = (...that: string[]) => ({ assert: { that } });

test("the timedout test is true after timeout, and false after the limit of async", () =>
  expectPlayToPass([
    { command: "sleep 600", timeout: 1, register: "limited", ignore_errors: true },
    { command: "sleep 600", timeout: 500, async: 1, register: "polled", ignore_errors: true },
    assertThat("limited is timedout", "limited.timedout.period == 1", "polled is not timedout"),
    assertThat("polled is failed", "polled.results_file is defined"),
  ]));

test("async results name the job's output file, and async_status has the command's times", () =>
  expectPlayToPass([
    { command: "echo printed", async: 60, poll: 0, register: "job" },
    {
      async_status: { jid: "{{ job.ansible_job_id }}" },
      register: "status",
      until: "status is finished",
      retries: 300,
      delay: 0.1,
    },
    { command: "cat {{ job.results_file }}", register: "file" },
    assertThat("status.results_file == job.results_file", "file.stdout == 'printed'"),
    assertThat("status.start is match('20')", "status.end >= status.start"),
  ]));

test("a local task finds a relative remote_src in the playbook's directory", async () => {
  await fleet.write("relative.txt", "four");
  await expectPlayToPass([
    { copy: "src=relative.txt dest=copied.txt remote_src=yes", connection: "local", register: "copied" },
    assertThat("copied.size == 4"),
  ]);
});

test("service and package run the module that use names, and fail if there is none", async () => {
  for (const name of ["first", "second", "third"])
    await fleet.write(`library/${name}`, `#!/bin/sh\n. "$1"\necho "{\\"ran\\": \\"${name} $name\\"}"`);
  await expectPlayToPass(
    [
      { service: "name=a use=first", register: "literal" },
      { package: "name=b use={{ manager }}", vars: { manager: "second" }, register: "templated" },
      { package: "name=c", vars: { ansible_package_use: "third" }, register: "variable" },
      { service: "name=d use=absent", register: "missing", ignore_errors: true },
      assertThat("[literal.ran, templated.ran, variable.ran] == ['first a', 'second b', 'third c']"),
      assertThat("missing is failed", "'has no module for' in missing.msg"),
    ],
    getTestAnsible().env,
  );
  const words = ["run", "all", "-m", "service", "-a", "name=e use=first"];
  expect((await fleet.hostwave(words, { env: getTestAnsible().env })).stdout).toContain("first e");
});

test("gather_facts fails if ansible_facts_modules names a module other than setup", () =>
  expectPlayToPass([
    { gather_facts: {}, vars: { ansible_facts_modules: ["smart"] } },
    {
      gather_facts: {},
      vars: { ansible_facts_modules: ["setup", "service_facts"] },
      register: "refused",
      ignore_errors: true,
    },
    assertThat("refused is failed", "'names service_facts' in refused.msg"),
  ]));

test("timeout ends a task that waits on the worker, and rescue runs", () =>
  expectPlayToPass([
    {
      block: [{ wait_for_connection: { delay: 600 }, timeout: 1 }],
      rescue: [{ set_fact: { period: "{{ ansible_failed_result.timedout.period }}" } }],
    },
    assertThat("period == 1"),
  ]));

test("a failed chdir registers a null rc", () =>
  expectPlayToPass([
    { command: "true chdir=/no/such", register: "moved", ignore_errors: true },
    assertThat("moved is failed", "moved.rc is none"),
  ]));

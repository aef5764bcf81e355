import { describe, expect, test } from "vitest";
import { waitUntil } from "../fleet/wait-until.ts";
import { Client } from "./client.ts";
import { createMachine, createNamespaceWrapper, findProgram, hasNamespaces, shells } from "./machine.ts";

async function expectFullService(machine: ReturnType<typeof createMachine>, client: Client) {
  const jobResult = await client.run("echo 1 >/dev/stderr; echo 2 >&2; echo out; kill 0", { timeLimit: 600 });
  expect(jobResult).toMatchObject({ rc: -15, stdout: "out\n", stderr: "1\n2\n" });
  expect(await client.run("exit 137")).toMatchObject({ rc: 137 });

  const job = await client.start("echo up; sleep 600 & sleep 600");
  const exitNotification = client.waitForExitNotification(job);
  await client.session.cancel(job, job);
  await exitNotification;
  expect(await client.waitForResult(job)).toMatchObject({ stopped: "cancel", stdout: "up\n" });
  expect(await client.run("sleep 600", { timeLimit: 0.2 })).toMatchObject({ stopped: "timeout" });
  await waitUntil(() => machine.jobProcesses().length === 0);
}

// BusyBox may be built to find its own setsid, whatever the PATH.
describe.each(["dash", "bash"])("under %s with no setsid", (shell) => {
  test.each(["perl", "bash"].filter(findProgram))("%s makes the process groups", async (tool) => {
    const machine = createMachine(shell, { without: ["setsid"], with: [tool] });
    const client = await machine.connect();
    expect((await client.session.runDiagnostics(undefined)).processGroups).toBe(tool);
    await expectFullService(machine, client);
  });

  test("a host with no way to make a process group is refused", async () => {
    await expect(createMachine(shell, { without: ["setsid"] }).connect()).rejects.toMatchObject({
      code: "no_process_groups",
      message: expect.stringContaining("setsid, perl or bash"),
    });
  });
});

test("a host that lacks base utilities is rejected with an error that names them", async () => {
  await expect(createMachine("dash", { without: ["dd", "rm"] }).connect()).rejects.toMatchObject({
    code: "missing_tools",
    message: expect.stringContaining("dd rm"),
  });
});

test("a bash before 5.1, whose here-documents are files, supports every operation", async () => {
  const machine = createMachine("bash");
  machine.env.BASH_COMPAT = "44";
  await expectFullService(machine, await machine.connect());
});

test.skipIf(!hasNamespaces).each(shells)("%s runs, stops and notifies without /proc", async (shell) => {
  const machine = createMachine(shell);
  const client = await Client.open(
    machine.createConnection(createNamespaceWrapper("mount -t tmpfs none /proc")),
  );
  expect(client.identity.boot).toBe("");
  expect(await client.run("echo out; echo err >&2; exit 3")).toMatchObject({ rc: 3, stderr: "err\n" });
  const job = await client.start("echo up; sleep 600");
  const exitNotification = client.waitForExitNotification(job);
  await client.session.cancel(job, job);
  await exitNotification;
  expect(await client.waitForResult(job)).toMatchObject({ stopped: "cancel", stdout: "up\n" });
});

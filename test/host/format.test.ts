import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createMachine, shells } from "./machine.ts";

/** Written by the first release, before a reboot. Every later release has to open it as it is. */
const FIXTURE = join(import.meta.dirname, "../fixtures/job-dir-v1");

function createMachineWithFixture(shell: string) {
  const machine = createMachine(shell);
  cpSync(FIXTURE, join(machine.home, ".hostwave/jobs"), { recursive: true });
  return machine;
}

describe.each(shells)("under %s", (shell) => {
  test("a job directory of format 1 opens, and none of its jobs starts again", async () => {
    const machine = createMachineWithFixture(shell);
    const client = await machine.connect();
    const results = [];
    for (let host = 0; host < 7; host++) {
      results.push(
        await client.run("echo >>executions", { run: "k3x9q2m7ab4c", jid: `k3x9q2m7ab4c.${host}.0` }),
      );
    }
    expect(results).toMatchObject([
      { rc: 3, stdout: "hello\n", stderr: "warning\n", notes: ["changed"], outputLost: false },
      { rc: -15, stopped: "timeout", stdout: "begun\n" },
      { rc: -15, stopped: "cancel", stdout: "begun\n" },
      { rc: -9 },
      { kind: "withdrawn" },
      { kind: "gone", reason: "rebooted", stdout: "begun\n" },
      { rc: 0, stdout: "", outputLost: true },
    ]);
    expect(await client.session.listRuns(client.identity.dir, "store")).toEqual([
      "k3x9q2m7ab4c",
      "p7d2w5n8cd1e",
    ]);
    const purged = client.createJob({ run: "p7d2w5n8cd1e" });
    expect(await client.launch(purged, "echo >>executions")).toMatchObject({ code: "launch_expired" });
    expect(machine.starts()).toBe(0);
  });

  test("a job directory of a later format is refused", async () => {
    const machine = createMachineWithFixture(shell);
    writeFileSync(join(machine.home, ".hostwave/jobs/hostwave.id"), "format 2 some-id .\n");
    await expect(machine.connect()).rejects.toMatchObject({ code: "job_dir_version" });
  });
});

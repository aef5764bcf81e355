import { cpus, hostname, machine, release, totalmem, userInfo } from "node:os";
import { expect, test } from "vitest";
import { buildJobOutcome } from "#ansible/modules/jobs/outcome";
import { shells } from "../host/machine.ts";
import { createHost } from "./host.ts";

test.for(shells)("under %s, setup agrees with the system", async (shell) => {
  const host = await createHost(shell);
  expect((await host.run("setup")).result.ansible_facts).toMatchObject({
    ansible_hostname: hostname().split(".")[0],
    ansible_kernel: release(),
    ansible_machine: machine(),
    ansible_processor_vcpus: cpus().length,
    ansible_memtotal_mb: Math.floor(totalmem() / 2 ** 20),
    ansible_user_id: userInfo().username,
    ansible_date_time: { iso8601: expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/) },
  });
});

test("a filter keeps the facts that match, with or without their prefix", async () => {
  const host = await createHost(shells[0]);
  const { result } = await host.run("setup", "filter=ansible_user_*,kernel");
  expect(Object.keys(result.ansible_facts)).toEqual([
    "ansible_kernel",
    "ansible_user_id",
    "ansible_user_dir",
  ]);
});

test.for([
  ['ID=debian\nVERSION_ID="12"\ndebian=12.5', ["Debian", "12.5", "12", "Debian"]],
  ['ID=ubuntu\nID_LIKE=debian\nVERSION_ID="24.04"\ndebian=trixie/sid', ["Ubuntu", "24.04", "24", "Debian"]],
  [
    'NAME="Other OS"\nID="other"\nID_LIKE="rhel fedora"\nVERSION_ID="9.3"',
    ["Other OS", "9.3", "9", "RedHat"],
  ],
  ["", ["FreeBSD", "14.1", "14", "FreeBSD"]],
])("the os-release %j gives the distribution facts %j", ([osRelease, expected]) => {
  const createCapture = (text) => ({ head: Buffer.from(text), tail: Buffer.alloc(0), size: text.length });
  const output = {
    stdout: createCapture(`uname=FreeBSD web1 14.1 amd64\n${osRelease}\n`),
    stderr: createCapture(""),
  };
  const exit = { rc: 0, notes: [], seconds: 0, outputLost: false };
  const facts = buildJobOutcome({ module: "setup" }, { exit, output }).result.ansible_facts;
  const keys = ["distribution", "distribution_version", "distribution_major_version", "os_family"];
  expect(keys.map((key) => facts[`ansible_${key}`])).toEqual(expected);
});

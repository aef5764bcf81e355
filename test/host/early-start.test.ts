import { describe, expect, test } from "vitest";
import { quoteWord } from "#core/text/shell";
import { waitUntil } from "../fleet/wait-until.ts";
import { createMachine, shells } from "./machine.ts";

const buildEarlyScript = (line) => `exec $hw_setsid /bin/sh -c ${quoteWord(line)}`;

describe.concurrent.each(shells)("a script that starts early, under %s,", (shell) => {
  test("gives its program the same environment as a normal start", async (context) => {
    const client = await createMachine(shell, { context }).connect();
    const line = [
      "umask; cat; echo bad >/dev/stderr",
      "env | grep -e ^hw_ -e ^LC_ALL -e ^HOSTWAVE_HOST",
      "grep SigIgn /proc/self/status; ls /proc/self/fd",
      'set -- $(cat /proc/$$/stat); [ "$5 $6" = "$$ $$" ] && echo leads; exit 3',
    ].join("; ");
    const { rc, stdout, stderr } = await client.run(`exec /bin/sh -c ${quoteWord(line)}`);
    expect({ rc, stderr }).toEqual({ rc: 3, stderr: "bad\n" });
    expect(await client.run(buildEarlyScript(line))).toMatchObject({ rc, stdout, stderr });
  });

  test("distinguishes a death by signal from an exit code, and its supervisor outlives its group", async (context) => {
    const client = await createMachine(shell, { context }).connect();
    expect(await client.run(buildEarlyScript("echo up; kill -9 0"))).toMatchObject({
      rc: -9,
      stdout: "up\n",
    });
    expect(await client.run(buildEarlyScript("exit 137"))).toMatchObject({ rc: 137 });
  });

  test("is run again as usual if it returns", async (context) => {
    const machine = createMachine(shell, { context });
    const client = await machine.connect();
    const jobResult = await client.run(
      '[ -z "$hw_setsid" ] || return; echo >>executions; echo out; echo err >&2; kill -9 0',
    );
    expect(jobResult).toMatchObject({ rc: -9, stdout: "out\n", stderr: "err\n" });
    expect(machine.starts()).toBe(1);
  });

  test("is not run again if it comes to its end", async (context) => {
    const machine = createMachine(shell, { context });
    expect(await (await machine.connect()).run(': "$hw_setsid"; echo >>executions')).toMatchObject({ rc: 0 });
    expect(machine.starts()).toBe(1);
  });

  test.for([
    ["with its group", buildEarlyScript("echo up; sleep 600 & sleep 600")],
    ["before it has a group", `echo up; until [ -e never ]; do :; done; ${buildEarlyScript("sleep 600")}`],
  ])("is stopped %s", async ([, text], context) => {
    const machine = createMachine(shell, { context });
    const client = await machine.connect();
    const job = await client.start(text);
    await client.session.cancel(job, job);
    expect(await client.waitForResult(job)).toMatchObject({
      kind: "exited",
      stopped: "cancel",
      stdout: "up\n",
    });
    await waitUntil(() => machine.jobProcesses().length === 0);
  });
});

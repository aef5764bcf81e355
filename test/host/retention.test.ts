import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { LAUNCH_LIFETIME_SECONDS, type Launch } from "#core/model/job";
import { createMachine, shells } from "./machine.ts";

/** Moves back the time at which the run was first purged, to before any live launch was sent. */
function expireLaunches({ dir, store, run }: Launch) {
  const marker = join(dir, `run+${store}+${run}`);
  const earlier = (clock: string) => String(Number(clock) - (LAUNCH_LIFETIME_SECONDS + 2) * 100);
  writeFileSync(marker, readFileSync(marker, "utf8").replace(/(?<=retired )\d+/, earlier));
}

describe.each(shells)("under %s", (shell) => {
  test("a clean-up removes the output, and a later launch finds the claim", async () => {
    const machine = createMachine(shell);
    const client = await machine.connect();
    const job = await client.start("echo >>executions; echo private; exit 5");
    await client.waitForResult(job);
    expect(await client.session.clean(job)).toBe("cleaned");
    expect(readdirSync(job.dir).filter((name) => name.startsWith(job.jid))).toEqual([`${job.jid}.log`]);
    expect(await client.session.read(job, "stdout", { offset: 0, length: 10 })).toBeUndefined();
    expect(await client.launch(job, "echo >>executions")).toMatchObject({
      exit: { rc: 5, outputLost: true },
    });
    expect(machine.starts()).toBe(1);
  });

  test("neither a clean-up nor a purge touches a live job", async () => {
    const client = await createMachine(shell).connect();
    const job = await client.start("echo up; sleep 600");
    expect(await client.session.clean(job)).toBe("running");
    expect(await client.session.clean(client.createJob())).toBe("absent");
    await client.session.purge(job.dir, job.store, job.run);
    expireLaunches(job);
    expect(await client.session.purge(job.dir, job.store, job.run)).toBe(false);
    expect(await client.poll(job)).toEqual({ kind: "running" });
    expect(await client.readStdout(job)).toBe("up\n");
  });

  test("a launch that arrives after a purge starts nothing, and a later purge leaves no trace", async () => {
    const machine = createMachine(shell);
    const client = await machine.connect();
    const job = await client.start("echo >>executions; echo ran", { run: "old" });
    await client.waitForResult(job);
    const purge = () => client.session.purge(job.dir, job.store, job.run);

    expect(await purge()).toBe(false);
    expect(await client.launch(job, "echo >>executions")).toMatchObject({ code: "launch_expired" });
    expect(await purge()).toBe(false);
    expect(readdirSync(job.dir).sort()).toEqual(["hostwave.id", "run+store+old"]);
    expireLaunches(job);
    expect(await purge()).toBe(true);
    expect(readdirSync(job.dir)).toEqual(["hostwave.id"]);
    expect(machine.starts()).toBe(1);
  });

  test("each store sees only its own runs, withdrawn ones too, and a purge takes one run", async () => {
    const client = await createMachine(shell).connect();
    const { dir } = client.identity;
    await client.run("true", { run: "a" });
    const retained = await client.start("echo kept", { run: "ab" });
    await client.run("true", { run: "c", store: "other" });
    const withdrawn = client.createJob({ run: "d" });
    await client.session.withdraw(withdrawn, withdrawn);

    expect(await client.session.listRuns(dir, "store")).toEqual(["a", "ab", "d"]);
    expect(await client.session.listRuns(dir, "none")).toEqual([]);
    await client.session.purge(dir, "store", "a");
    expect(await client.waitForResult(retained)).toMatchObject({ stdout: "kept\n" });
  });
});

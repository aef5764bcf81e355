import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { waitUntil } from "../fleet/wait-until.ts";
import { Client } from "./client.ts";
import { createMachine, findProgram } from "./machine.ts";

const strace = findProgram("strace");
const canTrace = strace !== undefined && spawnSync(strace, ["-o/dev/null", "true"]).status === 0;

async function createTracedClient() {
  const machine = createMachine("dash");
  const trace = join(machine.home, "trace");
  const client = await Client.open(machine.createConnection([strace, "-fo", trace, "-e", "trace=process"]));
  const countForks = () =>
    readFileSync(trace, "utf8").match(/^\d+ +(<... )?(v?fork|clone3?)\b.*= \d+$/gm).length;
  const countPrograms = () => readFileSync(trace, "utf8").match(/^\d+ +(<... )?execve\b.*= 0$/gm).length;
  return { machine, client, forks: countForks, programs: countPrograms };
}

describe.skipIf(!canTrace)("counted by strace (skipped without it)", () => {
  test("a session's first job takes five forks from launch to result, and each later one three", async () => {
    const { machine, client, forks: countForks } = await createTracedClient();
    for (const expected of [5, 3, 3]) {
      const before = countForks();
      expect(await client.run("echo hello")).toMatchObject({ stdout: "hello\n" });
      await waitUntil(() => machine.jobProcesses().length === 0);
      expect(countForks() - before).toBe(expected);
    }
  });

  test("a later job starts five programs, and four if it starts early", async () => {
    const { machine, client, programs: countPrograms } = await createTracedClient();
    await client.run("true");
    for (const [text, expected] of [
      ["exec /bin/sh -c true", 5],
      ["exec $hw_setsid /bin/sh -c true", 4],
    ]) {
      await waitUntil(() => machine.jobProcesses().length === 0);
      const before = countPrograms();
      expect(await client.run(text)).toMatchObject({ rc: 0 });
      expect(countPrograms() - before).toBe(expected);
    }
  });

  test("a later job that writes directly takes one fork", async () => {
    const { machine, client, forks: countForks } = await createTracedClient();
    await client.run("true");
    await waitUntil(() => machine.jobProcesses().length === 0);
    const [job, before] = [client.createJob(), countForks()];
    await client.session.launch(
      job,
      { text: "printf hi", files: [], writesDirectly: true },
      async () => true,
    );
    expect(await client.waitForResult(job)).toMatchObject({ rc: 0, stdout: "hi\n", outputLost: false });
    expect(countForks() - before).toBe(1);
  });

  test("a time limit takes two more, and polls take none", async () => {
    const { machine, client, forks: countForks } = await createTracedClient();
    const before = countForks();
    const job = client.createJob({ timeLimit: 600 });
    await client.launch(job, "echo >>executions; exec sleep 600");
    await waitUntil(() => machine.starts() && countForks() - before >= 7);
    for (let poll = 0; poll < 20; poll++) expect(await client.poll(job)).toEqual({ kind: "running" });
    expect(countForks() - before).toBe(7);
  });
});

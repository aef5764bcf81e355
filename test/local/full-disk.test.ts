import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createTestProject } from "../fleet/project.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { createBlockedJob, isAlive, readStackStatus, runJsonCommand } from "./stack.ts";

const canMount = spawnSync("unshare", ["--mount", "true"]).status === 0;

test.skipIf(!canMount)(
  "once its full disk is freed, the stack finishes its runs and takes new ones (needs root)",
  async () => {
    await using project = await createTestProject({ hosts: 2 });
    const disk = join(project.home, "stack");
    mkdirSync(disk);
    execFileSync("mount", ["-t", "tmpfs", "-o", "size=2m", "tmpfs", disk]);
    project.addDisposable({
      [Symbol.asyncDispose]: async () => void execFileSync("umount", ["--lazy", disk]),
    });
    // Once the disk is unmounted, nothing can find the stack to stop it.
    project.addDisposable({
      [Symbol.asyncDispose]: async () => void (await project.hostwave(["local", "stop"])),
    });
    const job = createBlockedJob(project);
    const { run } = await runJsonCommand(project, ["run", "all", "-P", "0", "--", job.command]);
    const { redis, worker } = await readStackStatus(project);

    const filler = join(disk, "filler");
    expect(() => writeFileSync(filler, Buffer.alloc(2 ** 21))).toThrow("ENOSPC");
    await waitUntil(() => !isAlive(redis.pid));
    await job.open();
    const refused = await project.hostwave(["run", "all", "--", "true"]);
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("Free some space") });
    rmSync(filler);

    expect((await runJsonCommand(project, ["attach", run])).counts).toEqual({ ok: 2 });
    expect((await runJsonCommand(project, ["run", "all", "--", "true"])).counts).toEqual({ ok: 2 });
    expect(isAlive(worker.pid)).toBe(true);
    expect(project.executionLog.starts()).toEqual({ web001: 1, web002: 1 });
  },
);

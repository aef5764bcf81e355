import { expect, test } from "vitest";
import { startTestFleet } from "../fleet/fleet.ts";
import { Program } from "../fleet/program.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { ensureReleaseBuild, getReleaseSkipReason } from "../release/build.ts";

const BUILD_TIMEOUT = 480_000;

test.for([1, 2] as const)(
  "a worker takes over a job from the supervisor of a format %i release, and is notified of its exit",
  { timeout: BUILD_TIMEOUT },
  async (format, { skip }) => {
    const skipReason = getReleaseSkipReason(format);
    skip(skipReason !== undefined, skipReason);
    await using fleet = await startTestFleet({ hosts: 1, workers: 0 });
    const { dir, env, executionLog } = fleet;
    const release = ensureReleaseBuild(format);
    const runReleased = (...args: string[]) =>
      new Program(process.execPath, [release, ...args], { cwd: dir, env }).finished;
    const releasedWorker = await fleet.startWorker({ program: [release, "worker"] });
    await runReleased("run", "all", "--", "true");
    const command = `${executionLog.append}; until [ -e ${dir}/go ]; do sleep 0.1; done; echo done; exit 3`;
    // With a poll interval of 600 s, only the exit notification can deliver the result in time.
    const run = (await runReleased("run", "all", "-d", "-P", "600", "--", command)).stdout.trim();
    await waitUntil(() => executionLog.lines().length === 1);

    await releasedWorker.kill("SIGTERM");
    const logins = fleet.sshd.logins();
    await fleet.startWorker();
    await waitUntil(() => fleet.sshd.logins() > logins);
    await fleet.write("go", "");

    const { hosts } = JSON.parse((await fleet.hostwave(["attach", run, "--json"])).stdout);
    expect(hosts.web001).toMatchObject({ state: "failed", result: { rc: 3, stdout: "done" } });
    expect(executionLog.lines()).toHaveLength(1);
  },
);

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { waitUntil } from "../fleet/wait-until.ts";
import { createPythonHost } from "./host.ts";

const WAIT_COMMAND = "echo $$ > pid; until [ -e go ]; do sleep 0.02; done";
const WAIT_MODULE = `open("pid", "w").write(str(os.getpid()))
while not os.path.exists("go"): time.sleep(0.02)
module.exit_json(changed=True)`;

async function createOrphanHost(shell = "dash") {
  const host = await createPythonHost({ shell });
  type Job = ReturnType<typeof host.client.createJob>;
  const pidFile = join(host.home, "pid");
  const readLog = (job: Job) => readFileSync(join(job.dir, `${job.jid}.log`), "utf8");
  return {
    ...host,
    release: () => writeFileSync(join(host.home, "go"), ""),
    waitForPid: () => waitUntil(() => existsSync(pidFile) && Number(readFileSync(pidFile, "utf8"))),
    /** Kills the process of that `leader` record, and returns the job's state once the supervisor has reacted. */
    async killLeader(job: Job, leaderIndex = 0) {
      const log = readLog(job);
      const leaders = [...log.matchAll(/^leader (\d+)/gm)].map((match) => Number(match[1]));
      const supervisor = /^run \S+ \S+ (\d+)/m.exec(log)?.[1];
      process.kill(leaders.at(leaderIndex) as number, "SIGKILL");
      const hasReapedShell = () => !existsSync(`/proc/${leaders[0]}`);
      const isSleeping = () =>
        readFileSync(`/proc/${supervisor}/task/${supervisor}/children`, "utf8")
          .split(" ")
          .some(isSleepProcess);
      await waitUntil(() => hasReapedShell() && (/^exit /m.test(readLog(job)) || isSleeping()));
      return (await host.client.poll(job)).kind;
    },
  };
}

function isSleepProcess(pid: string) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").startsWith("sleep\0");
  } catch {
    return false;
  }
}

test.for([
  { shell: "dash", isLoaded: true },
  { shell: "bash", isLoaded: true },
  { shell: "busybox", isLoaded: true },
  { shell: "dash", isLoaded: false },
])(
  "a module whose $shell is killed ends with its own result (loaded interpreter: $isLoaded)",
  async ({ shell, isLoaded }) => {
    const host = await createOrphanHost(shell);
    if (isLoaded) {
      await host.run("ping");
      await waitUntil(() => host.listServerPids()[0]);
    }
    const call = await host.launch(host.writeModule("wait", WAIT_MODULE));
    await host.waitForPid();
    expect(await host.killLeader(call.job)).toBe("running");
    host.release();
    expect(await host.waitForOutcome(call)).toMatchObject({ state: "ok", result: { changed: true } });
  },
);

test("a killed module fails only after the program that it started has ended", async () => {
  const host = await createOrphanHost();
  await host.run("ping");
  await waitUntil(() => host.listServerPids()[0]);
  const call = await host.launch(host.writeModule("spawn", `os.system(${JSON.stringify(WAIT_COMMAND)})`));
  await host.waitForPid();
  expect(await host.killLeader(call.job, -1)).toBe("running");
  host.release();
  expect(await host.waitForOutcome(call)).toMatchObject({
    state: "failed",
    error: { code: "bad_module_output" },
  });
});

test("a killed shell's job waits for its foreground program, and not for its daemon", async () => {
  const host = await createOrphanHost();
  const job = host.client.createJob();
  await host.client.launch(job, `sleep 600 >/dev/null 2>&1 & sh -c '${WAIT_COMMAND}'; echo unreached`);
  await host.waitForPid();
  expect(await host.killLeader(job)).toBe("running");
  host.release();
  expect(await host.client.waitForResult(job)).toMatchObject({ kind: "exited", rc: -9, stdout: "" });
});

test("a cancel ends a module whose shell was killed", async () => {
  const host = await createOrphanHost();
  const call = await host.launch(host.writeModule("wait", WAIT_MODULE));
  const pid = await host.waitForPid();
  await host.killLeader(call.job);
  await host.client.session.cancel(call.job, call.job);
  expect(await host.waitForOutcome(call)).toMatchObject({ state: "cancelled" });
  await waitUntil(() => !existsSync(`/proc/${pid}/cwd`));
});

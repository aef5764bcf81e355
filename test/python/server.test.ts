import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { allAnsibleInstallations } from "../fleet/ansible.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { createPythonHost } from "./host.ts";

const REPORT = `
module.exit_json(parent=os.getppid(), umask=os.umask(0o777), cwd=os.getcwd(), moved=os.chdir("/"), stdin=sys.stdin.read(),
    jid=os.environ["HOSTWAVE_JID"], colour=os.environ.get("COLOUR"), leaks=[name for name in os.environ if "hw_" in name])`;

const WAIT = `
with open("pids", "a") as pids:
    pids.write("%d\\n" % os.getpid())
while not os.path.exists("go"):
    time.sleep(0.02)
module.exit_json(changed=True)`;

function isAlive(pid: number) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

async function createWarmHost(options = {}) {
  const host = await createPythonHost(options);
  const report = host.writeModule("report", REPORT);
  const first = await host.run(report);
  const server = await waitUntil(() => host.listServerPids()[0]);
  const pids = () => {
    const path = join(host.home, "pids");
    return existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean).map(Number) : [];
  };
  const release = () => writeFileSync(join(host.home, "go"), "");
  return { ...host, report, wait: host.writeModule("wait", WAIT), first, server, pids, release };
}

test.each(["dash", "bash", "busybox"])(
  "under %s, later calls are forks that start as a new interpreter would",
  async (shell) => {
    const host = await createWarmHost({ shell });
    const coloured = await host.run(host.report, {}, { environment: { COLOUR: "it's\nred" } });
    expect(coloured.result).toMatchObject({ parent: host.server, colour: "it's\nred" });
    const call = await host.launch(host.report);
    expect((await host.waitForOutcome(call)).result).toEqual({
      ...host.first.result,
      parent: host.server,
      jid: call.job.jid,
    });
    expect(host.first.result).toMatchObject({ cwd: host.home, colour: null, stdin: "", leaks: [] });
  },
);

test("calls run concurrently, and outlive the interpreter that forked them", async () => {
  const host = await createWarmHost();
  const calls = await Promise.all([1, 2, 3, 4].map(() => host.launch(host.wait)));
  await waitUntil(() => host.pids().length === 4);
  process.kill(host.server, "SIGKILL");
  expect(await host.run(host.report)).toMatchObject({ state: "ok" });

  host.release();
  for (const call of calls)
    expect(await host.waitForOutcome(call)).toMatchObject({ state: "ok", result: { changed: true } });
  expect(host.pids()).toHaveLength(4);
});

test("a call that waits for a frozen interpreter runs by itself once that is killed", async () => {
  const host = await createWarmHost();
  host.release();
  process.kill(host.server, "SIGSTOP");
  const calls = [await host.launch(host.wait), await host.launch(host.wait)];
  process.kill(host.server, "SIGKILL");
  for (const call of calls) expect(await host.waitForOutcome(call)).toMatchObject({ state: "ok" });
  expect(host.pids()).toHaveLength(2);
});

test("a cancel and a time limit end the fork, and a fork that is killed is not run again", async () => {
  const host = await createWarmHost();
  const cancelled = await host.launch(host.wait);
  await waitUntil(() => host.pids().length === 1);
  await host.client.session.cancel(cancelled.job, cancelled.job);
  expect(await host.waitForOutcome(cancelled)).toMatchObject({ state: "cancelled", result: { rc: -15 } });

  const killed = await host.launch(host.wait);
  process.kill(await waitUntil(() => host.pids()[1]), "SIGKILL");
  expect((await host.waitForOutcome(killed)).error?.message).toContain("It was killed");
  expect(host.pids()).toHaveLength(2);

  expect(await host.run(host.wait, {}, { launch: { timeLimit: 0.5 } })).toMatchObject({ state: "timed_out" });
  expect(host.pids().filter(isAlive)).toEqual([]);
  expect((await host.run(host.report)).result?.parent).toBe(host.server);
});

test.each(allAnsibleInstallations)(
  "with Ansible $name, slow imports that recur are kept, and leave no trace",
  async (ansible) => {
    const host = await createWarmHost({ ansible });
    const body = `
loaded = "ansible.module_utils.urls" in sys.modules
import ansible.module_utils.urls, ansible.module_utils.facts.default_collectors
module.exit_json(loaded=loaded)`;
    const module = host.writeModule("slow", body);
    expect((await host.run(module)).result?.loaded).toBe(false);
    await waitUntil(async () => (await host.run(module)).result?.loaded);
    expect((await host.run("ping")).result).toEqual({ changed: false, ping: "pong" });
  },
);

test("a library that one step installs is there for the next", async () => {
  const host = await createPythonHost();
  const module = host.writeModule("optional", "import late\nmodule.exit_json(found=True)");
  const { result } = await host.run(
    host.writeModule("site", "import site\nmodule.exit_json(at=site.USER_SITE)"),
  );
  await waitUntil(() => host.listServerPids()[0]);
  expect(await host.run(module)).toMatchObject({ state: "failed" });

  mkdirSync(String(result?.at), { recursive: true });
  writeFileSync(join(String(result?.at), "late.py"), "");
  expect((await host.run(module)).result).toMatchObject({ found: true });
});

test("the interpreter is not mistaken for a job's process, and ends with its login", async () => {
  const host = await createWarmHost();
  expect(readFileSync(`/proc/${host.server}/environ`, "utf8")).not.toMatch(/HOSTWAVE_JID|hw_/);
  host.client.session.close();
  await waitUntil(() => !isAlive(host.server));
  expect(host.listServerPids()).toEqual([]);
});

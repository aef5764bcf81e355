import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { getTestAnsible } from "../fleet/ansible.ts";
import { waitUntil } from "../fleet/wait-until.ts";
import { type SystemdFleet, startSystemdFleet } from "../systemd-hosts/fleet.ts";
import { systemdHostsSkipReason } from "../systemd-hosts/hosts.ts";

describe.skipIf(systemdHostsSkipReason)("on a systemd host", () => {
  let fleet: SystemdFleet;
  beforeAll(async () => {
    fleet = await startSystemdFleet({ env: getTestAnsible().env });
  });
  afterAll(() => fleet[Symbol.asyncDispose]());

  const runAndGetResult = async (args: string[]) =>
    JSON.parse((await fleet.hostwave([...args, "--json"])).stdout).hosts.h1;

  test("apt installs a package once while its worker is killed, from a Python that lacks its library", async () => {
    const [host] = fleet.hosts;
    const hook = "touch /root/began; until [ -e /root/go ]; do sleep 0.1; done";
    await host.write("/etc/apt/apt.conf.d/99gate", `DPkg::Pre-Invoke { "${hook}"; };\n`);
    await host.run("python3 -m venv --without-pip /opt/venv; ! /opt/venv/bin/python -c 'import apt'");
    const apt = ["-m", "apt", "-a", "name=hello", "-e", "ansible_python_interpreter=/opt/venv/bin/python"];
    const { stdout } = await fleet.hostwave(["run", "all", "-b", "-d", ...apt]);
    await waitUntil(async () => (await host.tryRun("test -e /root/began")).code === 0);

    await fleet.workers[0].kill();
    await host.run("touch /root/go");
    await fleet.startWorker();

    expect(await runAndGetResult(["attach", stdout.trim()])).toMatchObject({
      state: "ok",
      result: { changed: true, stdout: expect.stringContaining("hello") },
    });
    const installs = "grep -c '^Commandline.*hello' /var/log/apt/history.log";
    expect(await host.run(`hello; ${installs}`)).toMatch(/^Hello, world!\n1\s*$/);
  });

  test("a become user with no home has a cache and an interpreter of their own", async () => {
    const module = `
import glob, os, time
from ansible.module_utils.basic import AnsibleModule
while not any(map(os.path.getsize, glob.glob("/var/tmp/hostwave-65534/cache/server+*"))):
    time.sleep(0.02)
AnsibleModule({}).exit_json(uid=os.getuid(), forked=os.getsid(0) == os.getpid())`;
    await fleet.write("library/who.py", module);
    // Two names for one machine share its login, so the second call is a fork.
    const again = await fleet.write("again.ini", `again ansible_host=${fleet.hosts[0].address}\n`);
    const hosts = ["all", "-i", fleet.inventory, "-i", again, "--max-running", "1"];
    const { stdout } = await fleet.hostwave([
      "run",
      ...hosts,
      "-b",
      "--become-user",
      "nobody",
      "-m",
      "who",
      "--json",
    ]);
    expect(JSON.parse(stdout).hosts).toMatchObject({
      again: { result: { uid: 65534, forked: false } },
      h1: { result: { uid: 65534, forked: true } },
    });
  });

  test("a full cache fails the host before the module starts, and keeps no partial upload", async () => {
    const [host] = fleet.hosts;
    await host.run("mkdir /small; mount -t tmpfs -o size=128k,mode=700,uid=$(id -u ops) none /small");
    const stat = ["run", "all", "-m", "stat", "-a", "path=/", "-e", "hostwave_job_dir=/small"];
    expect(await runAndGetResult(stat)).toMatchObject({
      started: false,
      error: { code: "disk_full", message: expect.stringContaining("Free some space") },
    });
    expect(await host.run("ls /small")).not.toContain(".in-");

    // This size fits the code, but not all of its bytecode.
    await host.run("mount -o remount,size=600k /small");
    expect(await runAndGetResult(stat)).toMatchObject({ state: "ok", result: { stat: { isdir: true } } });
  });

  test.for([10, 100_000])(
    "a result of %i bytes that is lost to a full disk reports the disk as the cause",
    async (size) => {
      const dir = `/filled-${size}`;
      await fleet.hosts[0].run(
        `mkdir ${dir}; mount -t tmpfs -o size=2m,mode=700,uid=$(id -u ops) none ${dir}`,
      );
      const module = `
from ansible.module_utils.basic import AnsibleModule
module = AnsibleModule({})
module.run_command("cp /dev/zero ${dir}/filling")
module.exit_json(text="x" * ${size})`;
      await fleet.write("library/fill.py", module);
      expect(
        await runAndGetResult(["run", "all", "-m", "fill", "-e", `hostwave_job_dir=${dir}`]),
      ).toMatchObject({
        state: "failed",
        started: true,
        error: { code: "bad_module_output", message: expect.stringContaining("free some space") },
      });
    },
  );
});

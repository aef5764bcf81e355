import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { waitUntil } from "../fleet/wait-until.ts";
import { startSystemdFleet } from "../systemd-hosts/fleet.ts";
import { systemdHostsSkipReason } from "../systemd-hosts/hosts.ts";

describe.skipIf(systemdHostsSkipReason)("on a systemd host", () => {
  let fleet: Awaited<ReturnType<typeof startSystemdFleet>>;
  let host: (typeof fleet.hosts)[number];
  let library: Awaited<ReturnType<typeof fleet.connect>>;
  beforeAll(async () => {
    fleet = await startSystemdFleet();
    [host] = fleet.hosts;
    library = await fleet.connect();
  });
  afterAll(() => fleet[Symbol.asyncDispose]());

  const launch = (command: string, options = {}) =>
    library.launch({ inventory: fleet.inventory, pattern: "all", command, pollInterval: 0.5, ...options });
  const waitForResult = async (run) => (await (await run).wait()).hosts.h1;
  const runDoctor = async (...flags: string[]) => (await fleet.hostwave(["doctor", "all", ...flags])).stdout;
  let latchCount = 0;

  /** Ends every login while a job runs, and lets the job go on once `isOver` says that the host has noticed. */
  async function runAcrossLogout(options: object, isOver: (login: string) => string) {
    const latch = `/tmp/gate${latchCount++}`;
    const command = `touch ${latch}.up; until [ -e ${latch} ]; do sleep 0.1; done; /bin/echo survived`;
    const run = await launch(command, { freshLogin: true, ...options });
    const succeeds = async (script: string) => (await host.tryRun(script)).code === 0;
    await waitUntil(() => succeeds(`test -e ${latch}.up`));
    const login = await host.run("pid=$(pgrep -n sshd-session); echo $pid $(ps -o unit= $pid)");
    await host.run("kill $(pgrep sshd-session) || true");
    await waitUntil(() => succeeds(isOver(login)));
    await host.run(`touch ${latch}`);
    return waitForResult(run);
  }

  const buildUnitEndedCheck = (login: string) => `! systemctl is-active ${login.split(" ")[1]}`;
  const survived = { state: "ok", result: { stdout: "survived" } };
  const expectedLoss = (cause: RegExp) => ({
    state: "lost",
    error: { message: expect.stringMatching(cause) },
  });

  test("all that a slow filter prints is in the result, with no wait for the next poll", async () => {
    const filter = 'while read l; do echo "$(sleep 0.005; date +%Y) $l"; done';
    const run = launch(`exec bash -c 'exec > >(${filter}); seq 200'`, { pollInterval: 600 });
    expect((await waitForResult(run)).result.stdout.match(/^\d{4} \d+$/gm)).toHaveLength(200);
  });

  test("at a shutdown, a command's TERM handler prints and gives its exit code", async () => {
    const handler = "trap '' HUP; trap 'sleep 0.3; echo stopping; exit 3' TERM";
    const run = await launch(`${handler}; touch /tmp/up; while :; do sleep 1 & wait; done`, {
      freshLogin: true,
    });
    await waitUntil(async () => (await host.tryRun("test -e /tmp/up")).code === 0);
    await host.reboot();
    expect(await waitForResult(run)).toMatchObject({
      state: "failed",
      result: { rc: 3, stdout: "stopping" },
    });
  });

  test.each(["log_subcmds", "requiretty"])(
    "with sudo's %s, a job can still start programs after its connection has gone",
    async (defaults) => {
      await host.write("/etc/sudoers.d/zz", `Defaults ${defaults}\n`, 0o440);
      onTestFinished(() => host.run("rm /etc/sudoers.d/zz"));
      // The worker connects again only after the old login has had time to exit.
      const reconnected = (login: string) => `[ "$(pgrep -n sshd-session)" -gt ${login.split(" ")[0]} ]`;
      expect(await runAcrossLogout({ become: true }, reconnected)).toMatchObject(survived);
    },
  );

  test("a full home does not keep a command from freeing it, and the job is found afterwards", async () => {
    await host.run("mkdir ~pw/.hostwave; mount -t tmpfs -o size=256k,uid=$(id -u pw) none ~pw/.hostwave");
    onTestFinished(() => host.run("umount --lazy ~pw/.hostwave; rmdir ~pw/.hostwave"));
    const asPw = { extraVars: "ansible_user=pw" };
    const fill = "! head -c 1000000 /dev/zero >~pw/.hostwave/junk; chown pw ~pw/.hostwave/junk";
    // The first time there is no job directory yet, and the second time there is one.
    for (const _ of ["first", "second"]) {
      await host.run(fill);
      const run = await launch("rm .hostwave/junk; echo freed", asPw);
      expect(await waitForResult(run)).toMatchObject({ state: "ok", result: { stdout: "freed" } });
      expect((await fleet.hostwave(["logs", run.id, "h1", "--full"])).stdout).toBe("freed\n");
      const { jid } = await waitForResult(launch("true", asPw));
      await host.run(`test -e ~pw/.hostwave/jobs/${jid}.log`);
    }
  });

  test("ansible_remote_tmp serves a user whose home cannot be written", async () => {
    await host.run(
      "useradd -m -p '*' guest; cp -r ~ops/.ssh ~guest; chown -R root ~guest; chmod -R a+rX ~guest",
    );
    const { state, jid } = await waitForResult(
      launch("true", { extraVars: "ansible_user=guest ansible_remote_tmp=/tmp/ansible-$USER" }),
    );
    expect(state).toBe("ok");
    await host.run(`test -e /tmp/ansible-guest/hostwave/${jid}.log`);
  });

  test("with KillUserProcesses, jobs of root and of a lingering user survive, and others name logind", async () => {
    await host.write("/etc/systemd/logind.conf.d/kill.conf", "[Login]\nKillUserProcesses=yes\n");
    await host.run("install -D /dev/null /var/lib/systemd/linger/pw; systemctl restart systemd-logind");
    expect(await runDoctor("--fresh-login")).toMatch(/h1.*KillUserProcesses=yes/);
    expect(await runAcrossLogout({}, buildUnitEndedCheck)).toMatchObject(
      expectedLoss(/logind has KillUserProcesses=yes.*linger/),
    );
    expect(await runAcrossLogout({ become: true }, buildUnitEndedCheck)).toMatchObject(survived);
    expect(await runAcrossLogout({ extraVars: "ansible_user=pw" }, buildUnitEndedCheck)).toMatchObject(
      survived,
    );
    expect(await runDoctor("-e", "ansible_user=pw")).toMatch(/h1.*pw can keep jobs/);
  });

  test("with an sshd for each connection and no pam_systemd, the same holds, and the unit is named", async () => {
    await host.write("/etc/systemd/system/each.socket", "[Socket]\nListenStream=22\nAccept=yes\n");
    const service = "[Service]\nExecStart=-/usr/sbin/sshd -i\nStandardInput=socket\nStandardError=journal\n";
    await host.write("/etc/systemd/system/each@.service", service);
    await host.run(`sed -i /pam_systemd/d /etc/pam.d/common-session
      systemctl stop ssh; mkdir -p /run/sshd; systemctl daemon-reload; systemctl start each.socket`);
    expect(await runDoctor("--fresh-login")).toMatch(/h1.*each@.*pam_systemd/);
    expect(await runAcrossLogout({}, buildUnitEndedCheck)).toMatchObject(expectedLoss(/each@.*pam_systemd/));
    expect(await runAcrossLogout({ become: true }, buildUnitEndedCheck)).toMatchObject(survived);
  });

  test("with the coreutils of uutils, output that is written in several chunks is complete", async () => {
    await host.install("rust-coreutils");
    await host.run(
      "ln -sf $(dpkg -L rust-coreutils | grep -E '/coreutils/(tee|cat|dd|ls|id|rm|sleep|mkdir)$') /usr/local/bin",
    );
    const command = "cat --version >&2; echo one; sleep 0.2; seq 2000";
    const { result } = await waitForResult(launch(command, { freshLogin: true }));
    expect(result.stderr).toMatch(/^cat (\(uutils coreutils\) )?0\./);
    expect(result.stdout.split("\n")).toHaveLength(2001);
  });
});

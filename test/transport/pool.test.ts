import { expect, onTestFinished, test, vi } from "vitest";
import { HostPool } from "#worker/remote/pool";
import { startSshd } from "../fleet/sshd.ts";
import { buildConnectionSettings, createTestDialer } from "./dialer.ts";

test("a pool over its limit closes the least recently used idle connections, and none that a job watches", async () => {
  await using sshd = await startSshd();
  const { dialer } = await createTestDialer();
  const pool = new HostPool(dialer, 100);
  const useHost = (index) => {
    const connection = buildConnectionSettings(sshd, { address: sshd.address(index) });
    return pool.use({ destination: { connection } }, async (shell) => shell);
  };
  const shells = [await useHost(0), await useHost(1), await useHost(2), await useHost(3)];
  shells[0].watchers.add(() => {});
  await useHost(1);

  pool.closeIdle(2);
  expect(shells.map(({ open }) => open)).toEqual([true, true, false, false]);
  await pool.close();
});

/** A pool on a real sshd, and a way to learn which login a job is given. */
async function startPool() {
  const sshd = await startSshd();
  const { dialer } = await createTestDialer();
  const pool = new HostPool(dialer, 100);
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(async () => {
    vi.useRealTimers();
    await pool.close();
    await sshd[Symbol.asyncDispose]();
  });
  const getShellForJob = (job, { option = "Compression=no", loginEpoch, last } = {}) => {
    const destination = {
      connection: buildConnectionSettings(sshd, { sshArgs: ["-o", option] }),
      loginEpoch,
    };
    return pool.use({ destination, run: job.split(".")[0], job, last }, async (shell) => shell);
  };
  return { pool, shellFor: getShellForJob };
}

test("a new epoch gets one new login, which then serves every run", async () => {
  const { shellFor: getShellForJob } = await startPool();
  const old = await getShellForJob("a.0");
  const second = await getShellForJob("a.1", { loginEpoch: "x" });
  const third = await getShellForJob("b.0", { loginEpoch: "x" });
  expect([old.open, second.open, third.open]).toEqual([false, false, true]);
  expect(await getShellForJob("a.2", { loginEpoch: "x" })).toBe(third);
  expect(await getShellForJob("c.0")).toBe(third);
});

test("an old login takes no new job, however busy, and stays until its own job has ended", async () => {
  const { pool, shellFor: getShellForJob } = await startPool();
  const old = await getShellForJob("a.0");
  old.watchers.add(() => {});
  vi.advanceTimersByTime(14 * 60_000);
  expect(await getShellForJob("a.1")).toBe(old);
  vi.advanceTimersByTime(2 * 60_000);
  expect(await getShellForJob("a.2")).not.toBe(old);
  pool.closeIdle();
  expect(await getShellForJob("a.0", { last: old })).toBe(old);
  old.watchers.clear();
  pool.closeIdle();
  expect([old.open, pool.size]).toEqual([false, 1]);
});

test.each(["ControlMaster=no", "ControlPersist=no", "ControlPath=none"])(
  "with %s each job logs in",
  async (option) => {
    const { shellFor: getShellForJob } = await startPool();
    expect(await getShellForJob("a.0", { option })).not.toBe(await getShellForJob("a.1", { option }));
  },
);

test.each([
  ["30s", 30],
  ["10m", 600],
])("ControlPersist=%s closes a login that has been idle for that long", async (time, seconds) => {
  const { pool, shellFor: getShellForJob } = await startPool();
  const shell = await getShellForJob("a.0", { option: `ControlPersist=${time}` });
  vi.advanceTimersByTime(seconds * 1000 - 1);
  pool.closeIdle();
  expect(shell.open).toBe(true);
  vi.advanceTimersByTime(2);
  pool.closeIdle();
  expect(shell.open).toBe(false);
});

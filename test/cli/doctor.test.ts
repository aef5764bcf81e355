import { expect, test } from "vitest";
import { getTestAnsible } from "../fleet/ansible.ts";
import { startTestFleet } from "../fleet/fleet.ts";
import { findFreePort } from "../fleet/sshd.ts";

test("doctor passes a healthy fleet, and starts nothing on its hosts", async () => {
  await using fleet = await startTestFleet();
  const { code, stdout } = await fleet.hostwave(["doctor", "all"], { env: getTestAnsible().env });

  expect(code).toBe(0);
  expect(stdout).toMatch(/^ok +ansible: ansible-core 2\.\d+\.\d+ at \/\S+\/ansible; /m);
  expect(stdout).toMatch(/^ok +secret: every live worker shares it$/m);
  expect(stdout).toMatch(/^ok +web\S+: \S+ can keep jobs in .* MiB free$/m);
  expect(await fleet.redis.command("ZCARD", "hostwave:runs")).toBe(0);
});

test("doctor gives a fix for each problem with Redis, the secret and a host", async () => {
  const closedPort = await findFreePort();
  await using fleet = await startTestFleet({
    redis: { config: { appendonly: "no", "maxmemory-policy": "allkeys-lru" } },
    hostVars: (_, index) => [{}, { ansible_port: closedPort }, { hostwave_job_dir: "/dev/null/jobs" }][index],
  });
  const readProblems = async (args, env) => {
    const { code, stdout } = await fleet.hostwave(["doctor", "--json", ...args], { env });
    expect(code).toBe(1);
    const problems = JSON.parse(stdout).findings.filter(({ level }) => level === "problem");
    return problems.map(({ subject, message, fix }) => `${subject}: ${message}: ${fix}`);
  };
  const redisProblems = [expect.stringContaining("appendonly yes"), expect.stringContaining("noeviction")];

  expect(await readProblems(["all"])).toEqual([
    ...redisProblems,
    expect.stringMatching(/^web002: .*refused/),
    expect.stringMatching(/^web003: .*hostwave_job_dir/),
  ]);
  expect(await readProblems([], { HOSTWAVE_SECRET: "the-secret-of-another-fleet" })).toEqual([
    ...redisProblems,
    expect.stringContaining(`differs between here and ${fleet.workers[0].id}`),
  ]);
  expect(await readProblems([], { HOSTWAVE_ANSIBLE: "/absent" })).toEqual([
    ...redisProblems,
    expect.stringMatching(/^ansible: HOSTWAVE_ANSIBLE is \/absent/),
  ]);
  await fleet.workers[0].kill("SIGTERM");
  expect(await readProblems([])).toEqual([...redisProblems, expect.stringContaining('"hostwave worker"')]);
});

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseRunSummary, startDetachedRun } from "../cli/operator.ts";
import { startTestFleet } from "../fleet/fleet.ts";

const NONE = { HOSTWAVE_SECRET: "none" };

async function readHostErrors(fleet, run, env) {
  const { hosts } = parseRunSummary(await fleet.hostwave(["attach", run, "--json"], { env }));
  return Object.values(hosts).map(({ state, started, error }) => [state, started, error?.code]);
}

test("no task, address or password is ever written to Redis or a log in the clear", async () => {
  await using fleet = await startTestFleet({
    hosts: 1,
    vars: { ansible_password: "plain-password" },
    workerArgs: ["--log-level", "trace"],
  });
  const script = await fleet.write("job.sh", "#!/bin/sh\n: plain-script\necho shown-output\n");
  const { code } = await fleet.hostwave(["run", "all", "-m", "script", "-a", `${script} plain-argument`]);
  expect(code).toBe(0);

  const directory = join(fleet.redis.dir, "appendonlydir");
  const written = readdirSync(directory).map((name) => readFileSync(join(directory, name), "latin1"));
  expect(written.join()).toContain("shown-output");
  expect(written.join()).not.toContain(fleet.sshd.keyFile);
  expect(written.join() + fleet.workers[0].stderr).not.toMatch(new RegExp(`plain-|${fleet.secret}`));
});

test("a worker refuses whatever was changed in Redis, or moved to another run or host", async () => {
  await using fleet = await startTestFleet({ hosts: 2, workers: 0 });
  const submit = () => startDetachedRun(fleet, ["all", "--", fleet.executionLog.append]);
  const [altered, moved, swapped, forged] = await Promise.all([submit(), submit(), submit(), submit()]);
  const read = (key, field) => fleet.redis.command("HGET", `hostwave:run:${key}`, field);
  const write = (key, field, value) => fleet.redis.command("HSET", `hostwave:run:${key}`, field, value);

  const plan = await read(altered, "spec");
  await write(moved, "spec", plan);
  await write(altered, "spec", plan.slice(0, 40) + (plan[40] === "A" ? "B" : "A") + plan.slice(41));
  await write(`${swapped}:targets`, 1, await read(`${swapped}:targets`, 0));
  const action = { module: "shell", line: fleet.executionLog.append };
  await write(forged, "spec", `!${JSON.stringify({ plan: { kind: "task", action }, settings: {} })}`);
  await fleet.startWorker();

  const broken = ["failed", false, "seal_broken"];
  const unsealed = ["failed", false, "not_sealed"];
  expect(await readHostErrors(fleet, altered)).toEqual([broken, broken]);
  expect(await readHostErrors(fleet, moved)).toEqual([broken, broken]);
  expect(await readHostErrors(fleet, swapped)).toEqual([["ok", true, undefined], broken]);
  expect(await readHostErrors(fleet, forged)).toEqual([unsealed, unsealed]);
  expect(fleet.executionLog.lines()).toEqual(["web001"]);
});

test("a worker decrypts runs under any secret of its list, and no others", async () => {
  await using fleet = await startTestFleet({ hosts: 1, workers: 0 });
  await fleet.startWorker({ env: { HOSTWAVE_SECRET: `the-next-secret-of-the-fleet,${fleet.secret}` } });

  for (const [secret, expected] of [
    [fleet.secret, ["ok", true, undefined]],
    ["the-next-secret-of-the-fleet", ["ok", true, undefined]],
    ["the-secret-of-another-fleet", ["failed", false, "secret_mismatch"]],
    ["none", ["failed", false, "not_sealed"]],
  ]) {
    const env = { HOSTWAVE_SECRET: secret };
    const { stdout } = await fleet.hostwave(["run", "all", "-d", "--", fleet.executionLog.append], { env });
    expect(await readHostErrors(fleet, stdout.trim(), env)).toEqual([expected]);
  }
  expect(fleet.executionLog.lines()).toHaveLength(2);
});

test("with no secret, a worker warns once and runs work, but a password is refused", async () => {
  await using fleet = await startTestFleet({ hosts: 2, env: NONE });
  expect((await fleet.hostwave(["run", "all", "-m", "ping"])).code).toBe(0);
  expect(fleet.workers[0].logs().filter(({ msg }) => msg.includes("HOSTWAVE_SECRET"))).toHaveLength(1);

  for (const name of ["ansible_password", "ansible_become_password"]) {
    const refused = await fleet.hostwave([
      "run",
      "all",
      "-b",
      "--become-user",
      "nobody",
      "-e",
      `${name}=hunter2`,
      "-m",
      "ping",
    ]);
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("HOSTWAVE_SECRET") });
  }
  expect(await fleet.redis.command("ZCARD", "hostwave:runs")).toBe(1);
});

test("a shared worker runs a command on its own machine only with --allow-local", async () => {
  await using fleet = await startTestFleet({ hosts: 1 });
  const submit = () => startDetachedRun(fleet, ["all", "-c", "local", "--", fleet.executionLog.append]);

  expect(await readHostErrors(fleet, await submit())).toEqual([["unreachable", false, "local_not_allowed"]]);
  await fleet.workers[0].kill("SIGTERM");
  await fleet.startWorker({ args: ["--allow-local"] });
  expect(await readHostErrors(fleet, await submit())).toEqual([["ok", true, undefined]]);
  expect(fleet.executionLog.lines()).toHaveLength(1);
});

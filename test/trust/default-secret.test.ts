import { cpSync, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { parseRunSummary, startDetachedRun } from "../cli/operator.ts";
import { startTestFleet } from "../fleet/fleet.ts";

const UNSET = { HOSTWAVE_SECRET: undefined };
const NONE = { HOSTWAVE_SECRET: "none" };

const getSecretPath = (home: string): string => join(home, ".config/hostwave/secret-hostwave");

test("processes that start together generate one secret, which another user has to copy", async () => {
  await using fleet = await startTestFleet({
    hosts: 2,
    workers: 0,
    env: UNSET,
    vars: { ansible_password: "hunter2" },
  });
  const [run] = await Promise.all([
    startDetachedRun(fleet, ["all", "--", fleet.executionLog.append]),
    fleet.startWorker(),
    fleet.startWorker(),
  ]);

  expect(parseRunSummary(await fleet.hostwave(["attach", run, "--json"])).counts).toEqual({ ok: 2 });
  const path = getSecretPath(fleet.home);
  expect(readdirSync(dirname(path))).toEqual(["secret-hostwave"]);
  expect(statSync(path).mode & 0o777).toBe(0o600);
  const directory = join(fleet.redis.dir, "appendonlydir");
  const written = readdirSync(directory).map((name) => readFileSync(join(directory, name), "latin1"));
  expect(written.join() + fleet.workers[0].stderr).not.toMatch(
    new RegExp(`hunter2|${readFileSync(path, "utf8").trim()}`),
  );

  const env = { HOME: join(fleet.dir, "colleague") };
  const refused = await fleet.hostwave(["run", "all", "--", fleet.executionLog.append], { env });
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`${getSecretPath(env.HOME)}. Copy`),
  });
  expect(existsSync(getSecretPath(env.HOME))).toBe(false);
  cpSync(path, getSecretPath(env.HOME));
  expect((await fleet.hostwave(["run", "all", "--", fleet.executionLog.append], { env })).code).toBe(0);
  expect(fleet.executionLog.starts()).toEqual({ web001: 2, web002: 2 });
});

test("of two users who start on an empty prefix together, one is refused", async () => {
  await using fleet = await startTestFleet({ workers: 0, env: UNSET });

  const results = await Promise.all(
    ["ana", "bo"].map((user) => fleet.hostwave(["runs"], { env: { HOME: join(fleet.dir, user) } })),
  );

  expect(results.map(({ code }) => code).sort()).toEqual([0, 1]);
});

test("no secret is generated beside the one of a run that awaits its first worker", async () => {
  await using fleet = await startTestFleet({ workers: 0 });
  await startDetachedRun(fleet, ["all", "--", "true"]);

  expect(await fleet.hostwave(["worker"], { env: UNSET })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("HOSTWAVE_SECRET"),
  });
  expect(existsSync(getSecretPath(fleet.home))).toBe(false);
});

test("an unencrypted run stays readable, and is launched and retried only with HOSTWAVE_SECRET=none", async () => {
  await using fleet = await startTestFleet({ hosts: 1, workers: 0, env: NONE });
  const command = `${fleet.executionLog.append}; false`;
  await (await fleet.startWorker()).kill("SIGTERM");
  const run = await startDetachedRun(fleet, ["all", "--", command]);

  const sealing = await fleet.startWorker({ env: UNSET });
  expect(sealing.stderr).toContain("takes no work");
  expect(fleet.executionLog.lines()).toEqual([]);
  await fleet.startWorker();

  const summary = parseRunSummary(await fleet.hostwave(["attach", run, "--json"], { env: UNSET }));
  expect(summary).toMatchObject({ task: command, hosts: { web001: { result: { cmd: command, rc: 1 } } } });
  expect(await fleet.hostwave(["retry", run], { env: UNSET })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("HOSTWAVE_SECRET=none"),
  });
  expect((await fleet.hostwave(["run", "all", "--", "true"], { env: UNSET })).code).toBe(0);
  expect(fleet.executionLog.lines()).toEqual(["web001"]);
});

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FORMAT } from "#store/schema/records";
import { parseRunSummary } from "../cli/operator.ts";
import { startTestFleet } from "../fleet/fleet.ts";
import { restoreRedis } from "./dump.ts";

const VERSIONS = readdirSync(join(import.meta.dirname, "../fixtures"))
  .filter((name) => name.startsWith("redis-v"))
  .map((name) => Number(name.slice("redis-v".length)));

async function startFleetFromSample(version) {
  const read = (name) =>
    readFileSync(join(import.meta.dirname, `../fixtures/redis-v${version}`, name), "utf8");
  const { secret, results } = JSON.parse(read("results.json"));
  const fleet = await startTestFleet({
    workers: 0,
    workerArgs: ["--allow-local"],
    env: { HOSTWAVE_SECRET: secret },
  });
  const commands = read("commands.jsonl").trimEnd().split("\n");
  await restoreRedis(
    fleet.redis.url,
    commands.map((line) => JSON.parse(line)),
  );
  return Object.assign(fleet, { results });
}

test.for(VERSIONS)(
  "a Redis of format %i returns the same results, and its runs continue",
  async (version) => {
    await using fleet = await startFleetFromSample(version);
    const { finished, paused, play, running, queued } = fleet.results;
    const read = async (command, { run }) => parseRunSummary(await fleet.hostwave([command, run, "--json"]));
    for (const expected of Object.values(fleet.results)) {
      expect(await read("results", expected)).toMatchObject(expected);
    }
    const { stdoutBytes } = await fleet.hostwave(["logs", finished.run, "a", "--stderr"]);
    expect(stdoutBytes).toEqual(Buffer.of(0xff));

    for (const { run } of [paused, play]) await fleet.hostwave(["resume", run]);
    await fleet.startWorker();

    expect((await read("attach", paused)).counts).toEqual({ failed: 1, ok: 1 });
    expect((await read("attach", play)).hosts.c).toMatchObject({ state: "ok", recap: { ok: 2, changed: 2 } });
    expect((await read("attach", queued)).hosts.b.result.stdout).toContain("hello from b");
    // Its job was started as another user, on a machine that is not this one.
    expect((await read("attach", running)).hosts.a).toMatchObject({ state: "unknown", started: true });
  },
);

test("a Redis of a later format is refused by controllers and workers", async () => {
  await using fleet = await startTestFleet({ workers: 0 });
  await fleet.redis.command("HSET", "hostwave:meta", "format", FORMAT + 1);
  for (const command of ["runs", "worker"]) {
    expect(await fleet.hostwave([command])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Upgrade"),
    });
  }
});

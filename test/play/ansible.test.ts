import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { isRoot } from "../fleet/users.ts";
import { cases, needsRoot, prepareCase, recordingsFile } from "./cases.ts";

const recorded = JSON.parse(readFileSync(recordingsFile, "utf8")).cases;
let fleet: TestFleet;

beforeAll(async () => {
  fleet = await startTestFleet({ workers: 2, workerArgs: ["--allow-local"] });
});
afterAll(() => fleet?.[Symbol.asyncDispose]());

describe("the recap and the files are those of ansible-playbook", () => {
  test.concurrent.for(cases)("%s", async (name, { skip }) => {
    if (needsRoot(name) && !isRoot) skip("making users needs root");
    await using preparedCase = await prepareCase(fleet.sshd, name);
    const { stdout, stderr, code } = await fleet.hostwave([
      "play",
      ...preparedCase.args,
      "--connect-retries",
      "0",
    ]);
    expect(await preparedCase.readEffects(stdout), stdout + stderr).toEqual(recorded[name]);

    const recaps = Object.values<{ failed: number; unreachable: number }>(recorded[name].recap);
    // A failure that `clear_host_errors` has cleared stays in the recap, and not in the exit code.
    const failed = recaps.some((recap) => recap.failed) && name !== "meta.yml" ? 2 : 0;
    expect(code).toBe(recaps.some((recap) => recap.unreachable) ? 4 : failed);
  });
});

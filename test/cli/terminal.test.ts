// biome-ignore-all lint/suspicious/noControlCharactersInRegex: these tests read a terminal's screen.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { createLatch, hasTerminal, spawnOnTerminal } from "./operator.ts";

const COLOUR = /\x1b\[3\dm/;

describe.runIf(hasTerminal)("on a terminal (needs util-linux's script)", () => {
  let fleet: TestFleet;
  beforeAll(async () => {
    fleet = await startTestFleet({ hosts: 101 });
  });
  afterAll(() => fleet[Symbol.asyncDispose]());

  test("progress is live and names the slowest host, results are coloured, and Ctrl-C pauses the run", async () => {
    const job = `echo working; [ $HOSTWAVE_HOST = web001 ] || ${createLatch(fleet).wait}`;
    const screen = spawnOnTerminal(fleet, ["run", "web[0:2]", "-f", "1", "--", job]);
    await screen.waitFor(/1\/3 .*1 running/);
    await screen.waitFor(/slowest: web002 .* working/);
    screen.child.stdin.write("\x03");

    const { code, stdout } = await screen.finished;
    expect(stdout).toContain("\x1b[33mweb001 | CHANGED | rc=0 >>");
    expect(stdout).toContain("hostwave resume");
    expect(code).toBe(99);
  });

  test("NO_COLOR is honoured, and control characters in a single host's log are escaped", async () => {
    const run = spawnOnTerminal(fleet, ["run", "web001", "--", String.raw`printf '\033]0;x\007'`], {
      NO_COLOR: "1",
    });
    expect((await run.finished).stdout).not.toMatch(COLOUR);
    expect((await spawnOnTerminal(fleet, ["logs", "last", "web001"]).finished).stdout).toBe("\\x1b]0;x\\x07");
  });

  test("more than 100 hosts with no limit need confirmation, and declining starts nothing", async () => {
    const screen = spawnOnTerminal(fleet, ["run", "all", "--", fleet.executionLog.append]);
    await screen.waitFor("101 hosts at once?");
    screen.child.stdin.write("n\r");
    expect(await screen.finished).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("Nothing was started"),
    });
    expect(fleet.executionLog.lines()).toEqual([]);
  });

  test("confirming starts the run, and the results of many hosts are grouped", async () => {
    // Every host fails on the variable before any connection, which keeps this quick.
    const screen = spawnOnTerminal(fleet, ["run", "all", "-a", "echo {{ undefined_here }}"]);
    await screen.waitFor("101 hosts at once?");
    screen.child.stdin.write("y\r");
    expect((await screen.finished).stdout).toContain("web[001-101] (101 hosts) | FAILED");
  });
});

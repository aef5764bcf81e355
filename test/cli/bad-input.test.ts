import { afterAll, beforeAll, expect, test } from "vitest";
import { startTestFleet, type TestFleet } from "../fleet/fleet.ts";
import { makeKey, readPublicKey } from "../fleet/keys.ts";
import type { ProgramResult } from "../fleet/program.ts";
import { findFreePort } from "../fleet/sshd.ts";
import { parseRunSummary } from "./operator.ts";

let fleet: TestFleet;
beforeAll(async () => {
  fleet = await startTestFleet({ hosts: 101, redis: { password: "right-password" } });
});
afterAll(() => fleet[Symbol.asyncDispose]());

function expectRejection({ code, stdout, stderr }: ProgramResult, exitCode: number, cause: RegExp) {
  expect(stderr.match(/^error: /gm)).toHaveLength(1);
  expect(stderr).toMatch(cause);
  expect(stderr).not.toMatch(/^\s+at |bug in hostwave/m);
  expect({ code, stdout }).toEqual({ code: exitCode, stdout: "" });
}

test.each([
  ["run web001 --bogus", 5, /unknown option '--bogus'/],
  ["run web001 -m apt -a name=x", 5, /apt.*needs Ansible/],
  ["run web001 -B -5 -a true", 5, /--background.*not negative/],
  ["run web001", 5, /command|argument/],
  ["run web001 web002", 5, /"web002" is not expected/],
  ["run web001 -a true -- true", 5, /not both/],
  ["run web001 --limit= -a true", 5, /--limit.*not empty/],
  ["run web001 --batches 1,,2 -a true", 5, /--batches/],
  ["run web001 --max-fail 0 -a true", 5, /--max-fail/],
  ["run web001 --max-running-per rack=1 -a true", 5, /rack/],
  ["run web001 -K -a true", 5, /BECOME password.*no terminal/],
  ["run all -a true", 5, /101 hosts.*--yes/],
  ["run all -i missing.ini -a true", 1, /missing\.ini/],
  ["run web001 --private-key missing.key -a true", 1, /missing\.key/],
  ["run web001 --tree hosts.ini/tree -a true", 1, /--tree cannot write/],
  ["run nothing -a true", 1, /nothing/],
  ["hosts nothing", 1, /No host matches "nothing"/],
  ["status zzzzzz", 1, /zzzzzz/],
  ["results last --state broken", 5, /timed_out/],
  ["workers drain zzzzzz", 1, /zzzzzz/],
])("`%s` exits %i with one message", async (line, exitCode, cause) => {
  expectRejection(await fleet.hostwave(line.split(" ")), exitCode, cause);
});

test("no invalid command stored a run", async () => {
  expect(parseRunSummary(await fleet.hostwave(["runs", "--json"]))).toEqual([]);
});

test("the error for an unavailable Redis names its port", async () => {
  const port = await findFreePort();
  const finished = await fleet.hostwave([
    "--redis",
    `redis://127.0.0.1:${port}`,
    "run",
    "web001",
    "-a",
    "true",
  ]);
  expectRejection(finished, 1, new RegExp(`Redis.*${port}`));
});

test.each(["runs", "worker"])(
  "%s says when Redis refuses the password, and does not repeat it",
  async (command) => {
    const finished = await fleet.hostwave([command, "--redis", fleet.redis.url.replace("right-", "wrong-")]);
    expectRejection(finished, 1, /password/);
    expect(finished.stderr).not.toContain("wrong-password");
  },
);

test("a changed host key is refused, and the command does not start", async () => {
  const other = await makeKey(`${fleet.dir}/other`);
  const knownHosts = await fleet.write("known_hosts", `[127.*]:${fleet.sshd.port} ${readPublicKey(other)}\n`);
  const login = JSON.stringify({ ansible_ssh_common_args: "" });
  const { code, stdout } = await fleet.hostwave([
    ...["run", "web001", "-e", login, "--known-hosts", knownHosts, "--", fleet.executionLog.append],
  ]);
  expect(stdout).toMatch(/^web001 \| UNREACHABLE \| .*host key/i);
  expect(fleet.executionLog.lines()).toEqual([]);
  expect(code).toBe(4);
});

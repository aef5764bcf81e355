import { constants, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { hostwavePath, runHostwave, spawnHostwave } from "../fleet/cli.ts";
import { runInDirectory } from "./ansible.ts";
import { createProjectDirectory } from "./project.ts";

test.for([
  ["a plain list", "a\nops@b:22\n"],
  ["INI", "[web]\na\nb\n"],
  ["YAML", "web:\n  hosts:\n    a:\n    b:\n"],
  ["JSON", '{"web": {"hosts": {"a": null, "b": null}}}'],
  ["a script's output", '{"web": ["a", "b"]}'],
])("-i - reads %s", async ([, stdin]) => {
  expect(await runHostwave(["hosts", "all", "-i", "-"], { stdin })).toMatchObject({
    code: 0,
    stdout: "a\nb\n",
  });
});

test("an empty pipe is an error", async () => {
  const { code, stderr } = await runHostwave(["hosts", "localhost", "-i", "-"], { stdin: "" });
  expect([code, stderr]).toEqual([1, expect.stringContaining("stdin: it is empty")]);
});

test.for([
  ["@-", "\uFEFFc\r\n\r\na\r\n", "a\nc\n"],
  ["@-,!a", "a\nb\n", "b\n"],
  ["@-", "::1\n", "::1\n"],
])("-l %s keeps the hosts that are piped in", async ([limit, stdin, stdout]) => {
  expect(await runHostwave(["hosts", "-i", "a,b,c,::1", "-l", limit], { stdin })).toMatchObject({
    code: 0,
    stdout,
  });
});

test("a limit from an empty pipe selects no host, and the inventory cannot share the pipe", async () => {
  const empty = await runHostwave(["hosts", "-i", "a,b", "-l", "@-,!a"], { stdin: "\n" });
  expect(empty).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("names no hosts") });
  const both = await runHostwave(["hosts", "-i", "-", "-l", "@-"], { stdin: "a\n" });
  expect(both).toMatchObject({ code: 5, stderr: expect.stringContaining("cannot both read") });
});

test("stderr stays blocking, as Ansible needs of a pipeline that it is part of", async ({ skip }) => {
  if (process.platform !== "linux") skip("descriptor flags are read from Linux's /proc");
  await using hosts = spawnHostwave(["hosts", "all", "-i", "-"], {
    stdin: null,
    env: { ANSIBLE_CONFIG: "/no/such.cfg" },
  });
  await hosts.waitFor("does not exist");
  const flags = /flags:\s*(\d+)/.exec(readFileSync(`/proc/${hosts.pid}/fdinfo/2`, "utf8"))[1];
  expect(Number.parseInt(flags, 8) & constants.O_NONBLOCK).toBe(0);
});

test("Ansible's listing can be piped in", () => {
  const cwd = createProjectDirectory({
    "fleet.yml": "plugin: generator\nhosts:\n  name: 'web{{ n }}'\nlayers:\n  n: ['1', '2']\n",
  });
  const script = 'ansible-inventory -i fleet.yml --list | "$0" "$1" hosts all -i -';
  expect(runInDirectory(cwd, "sh", ["-c", script, process.execPath, hostwavePath])).toMatchObject({
    stdout: "web1\nweb2\n",
    stderr: "",
  });
});

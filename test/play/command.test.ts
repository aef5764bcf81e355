import { expect, test } from "vitest";
import { runHostwave } from "../fleet/cli.ts";
import { playbooksDir } from "./cases.ts";

const runPlay = (file: string, ...flags: string[]) =>
  runHostwave(["play", file, "-i", "web1,web2", ...flags], { cwd: playbooksDir });

test("--list-hosts and --list-tasks are laid out as in Ansible, and -t means tags", async () => {
  const { code, stdout } = await runPlay(
    "imports.yml",
    "--list-hosts",
    "--list-tasks",
    "-t",
    "wanted",
    "-l",
    "web2",
  );
  expect(code).toBe(0);
  expect(stdout.split("\n")).toEqual([
    "",
    "playbook: imports.yml",
    "",
    "  play #1 (web1:web2): web1:web2\tTAGS: [site]",
    "    pattern: ['web1:web2']",
    "    hosts (1):",
    "      web2",
    "    tasks:",
    "      shell\tTAGS: [site, wanted]",
    "      shell\tTAGS: [site, slow, wanted]",
    "      shell\tTAGS: [site, wanted]",
    "      shell\tTAGS: [always, site]",
    "      shell\tTAGS: [never, site, wanted]",
    "",
  ]);
});

test("--dry-run shows each host's commands, and marks those that depend on earlier steps", async () => {
  const { stdout } = await runPlay("until.yml", "--dry-run", "-e", "dir=/srv");
  expect(stdout).toContain("web2 | echo try >> /srv/more; test web2 = web1");
  expect(stdout).toContain("web1 | (depends on earlier steps)");
});

test("--syntax-check needs no Redis, and passes a good playbook", async () => {
  expect(await runPlay("files.yml", "--syntax-check")).toMatchObject({
    code: 0,
    stdout: "\nplaybook: files.yml\n",
  });
});

test("a file that is not a playbook is rejected", async () => {
  expect(await runPlay("tasks/inner.yml", "--syntax-check")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("tasks/inner.yml:1: a play needs hosts"),
  });
});

test("--list-tags covers several playbooks", async () => {
  const { stdout } = await runHostwave(
    ["play", "imports.yml", "roles.yml", "-i", "web1,web2", "--list-tags"],
    {
      cwd: playbooksDir,
    },
  );
  expect(stdout.match(/TASK TAGS.*/g)).toEqual([
    expect.stringContaining("slow, wanted]"),
    "TASK TAGS: [always, site]",
  ]);
});

test("--dry-run shows the batches of --batch-per, and warns that --max-running-per bounds only a step", async () => {
  const racks = ["-e", "dir=/srv", "-e", "rack={{ inventory_hostname }}", "--dry-run"];
  const getBatches = async (limit) =>
    JSON.parse((await runPlay("until.yml", ...racks, "--batch-per", limit, "--json")).stdout).plays[0]
      .batches;
  expect(await getBatches("dir=1")).toEqual([["web1"], ["web2"]]);
  expect(await getBatches("rack=1")).toEqual([["web1", "web2"]]);
  const { stderr } = await runPlay("until.yml", ...racks, "--max-running-per", "rack=1");
  expect(stderr).toContain("use --batch-per rack=1");
});

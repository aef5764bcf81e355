import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { allAnsibleInstallations, newestAnsible } from "../fleet/ansible.ts";
import { runHostwave } from "../fleet/cli.ts";

const cwd = mkdtempSync(join(tmpdir(), "hostwave-plugins-"));
afterAll(() => rmSync(cwd, { recursive: true }));

const files = {
  "filter_plugins/own.py": `
class FilterModule:
    def filters(self):
        return {"wrap": lambda value, by="*": print("noise") or by + str(value) + by, "broken": lambda value: 1 / 0}
`,
  "test_plugins/own.py": `
class TestModule:
    def tests(self):
        return {"short": lambda value: len(value) < 3}
`,
  "lookup_plugins/greeting.py": `
from ansible.plugins.lookup import LookupBase
class LookupModule(LookupBase):
    def run(self, terms, variables, **options):
        return [term + "-" + variables["inventory_hostname"] for term in terms]
`,
  "collections/ansible_collections/acme/tools/plugins/filter/sizes.py": `
class FilterModule:
    def filters(self):
        return {"halves": lambda number: {"half": number / 2}}
`,
};
for (const [name, text] of Object.entries(files)) {
  mkdirSync(dirname(join(cwd, name)), { recursive: true });
  writeFileSync(join(cwd, name), text);
}

async function runDryRun(line, env = {}) {
  const args = ["run", "all", "-i", "web1,web2", "-m", "shell", "-a", line, "--dry-run"];
  const { code, stdout, stderr } = await runHostwave(args, { cwd, env: { ...env, HOME: cwd } });
  return { code, output: stdout + stderr };
}

test.for(allAnsibleInstallations)(
  "Ansible $name runs the repository's and its collections' plugins",
  async ({ env }) => {
    const parts = [
      "{{ ['a', 'long'] | select('short') | map('wrap', by='_') | join }}",
      "{{ ('{' ~ '{ 1 }}') | wrap }}",
      "{{ lookup('greeting', 'hi') }}",
      "{{ (4 | acme.tools.halves).half }}",
    ];
    const { output } = await runDryRun(`echo ${parts.join(" ")}`, env);
    expect(output).toContain("echo _a_ *{{ 1 }}* hi-web1 2.0");
    expect(output).toContain("hi-web2");
  },
);

test.for(allAnsibleInstallations)(
  "Ansible $name tells a mistyped filter from one of a missing collection",
  async ({ env }) => {
    const { code, output } = await runDryRun(
      "echo {{ 1 | wrapp | acme.tools.halfs | acme.other.thing }}",
      env,
    );
    expect(code).not.toBe(0);
    expect(output).toContain('no filter named "wrapp"');
    expect(output).toContain('no filter named "acme.tools.halfs"');
    expect(output).toContain("needs the collection acme.other");
  },
);

test.skipIf(!newestAnsible)(
  "a short name reaches its collection, and a plugin's failure is reported",
  async () => {
    const line =
      "echo {{ ('a' | broken) if inventory_hostname == 'web1' else [{'k': 'v'}] | flatten | map('community.general.dict_kv', 'd') | first | list | first }}{{ 'json_query' is filter }}";
    const { output } = await runDryRun(line, newestAnsible.env);
    expect(output).toMatch(/the filter broken failed: .*division by zero/);
    expect(output).toContain("echo dTrue");
  },
);

test("with no Ansible, a filter that is not built in is refused before anything runs", async () => {
  const { code, output } = await runDryRun("echo {{ a | ipaddr }}");
  expect(code).not.toBe(0);
  expect(output).toContain('no filter named "ipaddr"');
});

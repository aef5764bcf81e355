import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadAnsibleConfig } from "#ansible/config/config";
import { cleanEnv, createProjectDirectory, getHostvars, loadTestInventory } from "./project.ts";

test("the environment overrides ansible.cfg, whose paths are relative to itself", () => {
  const cwd = createProjectDirectory({
    "etc/a.cfg":
      "[defaults]\nforks = 20 ; plenty\nremote_user: ops\ninventory = a,\n  ~/b\nhost_key_checking = False\n",
  });
  const env = cleanEnv(cwd, { ANSIBLE_CONFIG: "etc/a.cfg", ANSIBLE_REMOTE_USER: "ana" });
  expect(loadAnsibleConfig({ cwd, env })).toEqual({
    file: join(cwd, "etc/a.cfg"),
    forks: 20,
    remoteUser: "ana",
    inventory: [join(cwd, "etc/a"), join(cwd, "b")],
    hostKeyChecking: false,
  });
});

test("an ansible.cfg in a world-writable directory is ignored, with a warning", () => {
  const cwd = createProjectDirectory({
    "ansible.cfg": "[defaults]\nforks = 2\n",
    ".ansible.cfg": "[defaults]\nforks = 3\n",
  });
  chmodSync(cwd, 0o777);
  const warnings = [];
  const config = loadAnsibleConfig({
    cwd,
    env: cleanEnv(cwd),
    onWarning: (message) => warnings.push(message),
  });
  expect(config.forks).toBe(3);
  expect(warnings).toEqual([expect.stringContaining("anyone can write")]);
});

test.for([
  ["[defaults]\nforks = many\n", /ansible.cfg:2: forks must be a positive integer/],
  ["forks = 2\n", /ansible.cfg:1: .*before any section/],
  ["[defaults]\nforce_valid_group_names = always\n", /ansible.cfg:2: .*not supported/],
])("the configuration %j is refused", ([text, message]) => {
  const cwd = createProjectDirectory({ "ansible.cfg": text });
  expect(() => loadAnsibleConfig({ cwd, env: cleanEnv(cwd) })).toThrow(message);
});

test("-i overrides ANSIBLE_INVENTORY, which overrides ansible.cfg", async () => {
  const files = {
    "ansible.cfg": "[defaults]\ninventory = a\n",
    a: "from-cfg",
    b: "from-env",
    c: "from-flag",
  };
  const env = { ANSIBLE_INVENTORY: "b" };
  expect((await loadTestInventory(files, { sources: [] })).select("all")).toEqual(["from-cfg"]);
  expect((await loadTestInventory(files, { sources: [], env })).select("all")).toEqual(["from-env"]);
  expect((await loadTestInventory(files, { sources: ["c"], env })).select("all")).toEqual(["from-flag"]);
});

test("hash_behaviour = merge combines mappings across levels", async () => {
  const files = { hosts: "a m=\"{'x': 1}\"\n", "group_vars/all": "m: {x: 0, y: 2}" };
  expect(getHostvars(await loadTestInventory(files)).a.m).toEqual({ x: 1 });
  expect(
    getHostvars(await loadTestInventory(files, { env: { ANSIBLE_HASH_BEHAVIOUR: "merge" } })).a.m,
  ).toEqual({
    x: 1,
    y: 2,
  });
});

test("host_pattern_mismatch = error makes an unknown name an error", async () => {
  const inventory = await loadTestInventory(
    { hosts: "a\n" },
    { env: { ANSIBLE_HOST_PATTERN_MISMATCH: "error" } },
  );
  expect(() => inventory.select("a,b")).toThrow(/matches "b"/);
});

test.for([
  ["a=1 b=\"x y\" c='z' d=e=f g=", { a: "1", b: "x y", c: "z", d: "e=f", g: "" }],
  ['a={{ b | default("c d") }}', { a: '{{ b | default("c d") }}' }],
  [String.raw`a=x\ny`, { a: "x\ny" }],
  ["{a: yes, b: 010}", { a: true, b: 8 }],
  ['{"a": 1e3}', { a: 1000 }],
  ["@vars.yml", { a: [1] }],
])("-e %s is read as Ansible reads it", async ([text, expected]) => {
  expect(
    (await loadTestInventory({ hosts: "h", "vars.yml": "a: [1]" }, { extraVars: [text] })).extraVars,
  ).toEqual(expected);
});

test.for(["vars.yml", "a=open sesame", "a='sesame", "[1]", '{"a": "sesame'])(
  "-e %s is bad usage",
  async (text) => {
    await expect(loadTestInventory({ hosts: "h" }, { extraVars: [text] })).rejects.toMatchObject({
      code: "bad_usage",
      message: expect.not.stringContaining("sesame"),
    });
  },
);

import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { inflateSync } from "node:zlib";
import { expect, onTestFinished, test, vi } from "vitest";
import { Collections } from "#ansible/installation/collections";
import { buildVersionVariable, findAnsible } from "#ansible/installation/installation";
import { PythonModules } from "#ansible/modules/packaging/python-modules";
import { allAnsibleInstallations, getTestAnsible } from "../fleet/ansible.ts";
import { useAnsible } from "./host.ts";

const MODULE = "from ansible.module_utils.basic import AnsibleModule\n";
const ACME = "collections/ansible_collections/acme";

function createProject(files: Record<string, string> = {}) {
  const dir = mkdtempSync(join(tmpdir(), "hostwave-project-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const write = (path: string, text: string) => {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text, { mode: 0o755 });
    return join(dir, path);
  };
  for (const [path, text] of Object.entries(files)) write(path, text);
  useAnsible(getTestAnsible());
  const modules = () => new PythonModules({ config: {}, baseDirs: [dir] });
  return { dir, write, modules, find: (name: string, search = {}) => modules().find(name, search) };
}

test.each(allAnsibleInstallations)(
  "Ansible $name is found on the PATH, or by its program, directory or prefix",
  async ({ bin }) => {
    const found = await findAnsible({ env: { PATH: `/absent:${bin}` } });
    expect(found).toMatchObject({
      program: join(bin, "ansible"),
      hostPythons: expect.arrayContaining(["python3.11"]),
    });
    expect(buildVersionVariable(found)).toMatchObject({
      major: 2,
      minor: expect.any(Number),
      full: found?.version,
    });
    for (const named of [join(bin, "ansible"), bin, dirname(bin)]) {
      expect(await findAnsible({ env: { HOSTWAVE_ANSIBLE: named } })).toEqual(found);
    }
    expect(await findAnsible({ env: { PATH: bin, HOSTWAVE_ANSIBLE: "none" } })).toBeUndefined();
  },
);

test("a wrapper script is probed once, and again when it changes", async () => {
  const { dir, write } = createProject();
  vi.stubEnv("XDG_CACHE_HOME", join(dir, "cache"));
  const real = getTestAnsible().env.HOSTWAVE_ANSIBLE;
  const env = {
    ...process.env,
    HOSTWAVE_ANSIBLE: write("bin/ansible", `#!/bin/sh\necho >>${dir}/asked\nexec ${real} "$@"\n`),
  };
  const expected = await findAnsible();
  for (const _ of [1, 2]) expect((await findAnsible({ env }))?.packageDir).toBe(expected?.packageDir);
  expect(readFileSync(join(dir, "asked"), "utf8")).toBe("\n");

  write("bin/ansible", "#!/bin/sh\necho broken >&2\nexit 1\n");
  await expect(findAnsible({ env })).rejects.toThrow(
    /cannot use the Ansible at .*broken\. Install it again/s,
  );
});

test("a missing Ansible, collection and module give distinct errors, each with its fix", async () => {
  const { find } = createProject();
  expect(await find("no_such_module")).toEqual({ kind: "unknown" });
  expect(await find("ansible.builtin.no_such_module")).toEqual({ kind: "unknown" });
  expect(await find("../modules/ping")).toEqual({ kind: "unknown" });
  expect(await find("acme.tools.thing")).toMatchObject({
    error: {
      code: "no_collection",
      message: expect.stringContaining("ansible-galaxy collection install acme.tools"),
    },
  });
  vi.stubEnv("HOSTWAVE_ANSIBLE", "none");
  expect(await find("apt")).toMatchObject({
    error: { code: "no_ansible", message: expect.stringContaining("pipx") },
  });
  vi.stubEnv("HOSTWAVE_ANSIBLE", "/absent");
  await expect(find("apt")).rejects.toThrow("HOSTWAVE_ANSIBLE is /absent, where there is no Ansible");
});

test("a name is followed through the collections keyword and runtime.yml", async () => {
  const { find, modules } = createProject({
    [`${ACME}/tools/plugins/modules/net/ping.py`]: MODULE,
    [`${ACME}/tools/plugins/modules/sync.py`]: MODULE,
    [`${ACME}/tools/plugins/action/sync.py`]: "",
    [`${ACME}/tools/plugins/action/only_here.py`]: "",
    [`${ACME}/tools/plugins/modules/plain.sh`]: "#!/bin/sh\n",
    [`${ACME}/tools/meta/runtime.yml`]: `
action_groups:
  net: [ping, {metadata: {extend_group: [all]}}]
  all: [sync, {metadata: {extend_group: [net]}}]
plugin_routing:
  modules:
    ping: {redirect: acme.tools.net.ping, deprecation: {warning_text: Use net.ping.}}
    gone: {tombstone: {warning_text: Use sync.}}
    round: {redirect: acme.tools.round}
    moved: {redirect: acme.other.moved}`,
  });
  expect(await find("ping")).toMatchObject({ fullName: "ansible.builtin.ping" });
  expect(await find("ping", { collections: ["acme.absent", "acme.tools"] })).toMatchObject({
    fullName: "acme.tools.net.ping",
    warning: expect.stringContaining("Use net.ping."),
  });
  expect(await find("stat", { collections: ["acme.absent"] })).toMatchObject({
    fullName: "ansible.builtin.stat",
  });
  expect(await find("acme.tools.sync")).toMatchObject({ kind: "found", action: "acme.tools.sync" });
  expect(await find("acme.tools.plain")).toMatchObject({ kind: "program" });
  expect(await find("acme.tools.moved")).toMatchObject({
    error: { message: expect.stringContaining("acme.other") },
  });
  for (const [name, expectedMessage] of Object.entries({
    gone: "Use sync.",
    round: "form a cycle",
    only_here: "action plugin",
  })) {
    expect(await find(`acme.tools.${name}`)).toEqual({
      kind: "refused",
      message: expect.stringContaining(expectedMessage),
    });
  }
  expect(await modules().getGroupMembers("acme.tools.net")).toEqual(
    new Set(["acme.tools.ping", "acme.tools.net.ping", "acme.tools.sync"]),
  );
  expect(await modules().getGroupMembers("acme.tools.absent")).toBeUndefined();
});

test("a module is packed with what it imports, however that is written, and a change shows at once", async () => {
  const utils = `${ACME}/tools/plugins/module_utils`;
  const { write, modules } = createProject({
    [`${ACME}/tools/plugins/modules/thing.py`]: `${MODULE}from ..module_utils import (\r\n  a,  # (first)\r\n  moved as m)\r\n`,
    [`${utils}/a.py`]: "try: from .pkg.b import x\nexcept ImportError: pass\n",
    [`${utils}/pkg/__init__.py`]: "",
    [`${utils}/pkg/b.py`]: "import os, \\\n  ansible_collections.acme.base.plugins.module_utils.c as c\n",
    [`${utils}/unused.py`]: "",
    [`${ACME}/base/plugins/module_utils/c.py`]: "",
    [`${ACME}/base/plugins/module_utils/d.py`]: "",
    [`${ACME}/tools/meta/runtime.yml`]: "plugin_routing: {module_utils: {moved: {redirect: acme.base.d}}}",
  });
  async function packModule() {
    const submit = modules();
    await submit.find("acme.tools.thing");
    const [core, own] = submit.getPayloadSources();
    const names = Object.keys(JSON.parse(String(inflateSync(Buffer.concat([...own.read()])))));
    return {
      core: core.id,
      own: own.id,
      names: names.map((name) => name.replace(/.*module(_util)?s\//, "")).sort(),
    };
  }
  const first = await packModule();
  expect(first.names).toEqual([
    "a.py",
    "c.py",
    "d.py",
    "moved/__init__.py",
    "pkg/__init__.py",
    "pkg/b.py",
    "thing.py",
  ]);
  write(`${ACME}/base/plugins/module_utils/c.py`, "CHANGED = True\n");
  const second = await packModule();
  expect([second.core === first.core, second.own === first.own]).toEqual([true, false]);
});

test("a collection is found in the first path that has it", () => {
  const { dir } = createProject({
    [`${ACME}/tools/roles/web/tasks/main.yml`]: "",
    "other/ansible_collections/acme/tools/roles/hidden/tasks/main.yml": "",
  });
  const collections = new Collections({ collectionsPath: [join(dir, "other")] }, undefined, [dir]);
  expect(collections.findDirectory("acme.tools")).toBe(join(dir, ACME, "tools"));
});

test("a module for Windows counts as missing, so that a task behind a condition stops no run", async () => {
  const { find } = createProject({ [`${ACME}/desk/plugins/modules/tray.ps1`]: "#!powershell\n" });
  expect(await find("acme.desk.tray")).toMatchObject({ kind: "missing", error: { code: "windows_module" } });
});

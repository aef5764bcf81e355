import { basename } from "node:path";
import { describe, expect, test } from "vitest";
import { loadInventory } from "#ansible/inventory/load";
import { Secret } from "#jinja/values/variables";
import { newestAnsible } from "../fleet/ansible.ts";
import { runHostwave } from "../fleet/cli.ts";
import { createTestProject } from "../fleet/project.ts";
import { runInDirectory } from "./ansible.ts";
import { encryptVault, formatInlineVault } from "./encrypt.ts";
import { cleanEnv, createProjectDirectory, getHostvars, loadTestInventory, toPlainData } from "./project.ts";

const generator =
  "plugin: generator\nhosts:\n  name: 'gen{{ n }}'\n  parents: [name: made]\nlayers:\n  n: ['1', '2']\n";

test("with no Ansible, a plugin's file is an error that says what to install", async () => {
  await expect(loadTestInventory({ "cloud.yml": generator }, { env: { PATH: "/nowhere" } })).rejects.toThrow(
    /cloud.yml: .*Ansible.*HOSTWAVE_ANSIBLE/s,
  );
});

test("a group or a variable that is named plugin needs no Ansible", async () => {
  const hosts = "plugin:\n  hosts:\n    a:\n      plugin: generator\n";
  const inventory = await loadTestInventory({ "hosts.yml": hosts }, { env: { PATH: "/nowhere" } });
  expect(inventory.select("plugin")).toEqual(["a"]);
});

// Ansible 2.14 skips .ini files in a directory, so its listing cannot be compared with.
describe.skipIf(!newestAnsible)("with Ansible", () => {
  const env = newestAnsible?.env;

  test("plugins, TOML, scripts and plain files in one directory give what Ansible lists", async () => {
    const cwd = createProjectDirectory({
      "inv/1-hosts.ini": "[web]\nweb1 tier=front\nweb2 tier=back level=host\n[web:vars]\nlevel=group\n",
      "inv/2-made.yml": generator,
      "inv/3-parents.ini": "[outer:children]\nmade\n[outer:vars]\nlevel=outer\n",
      "inv/4-db.toml": '[db.hosts.db1]\ntier = "back"\n',
      "inv/5-script": `#!/bin/sh\necho x >> calls; echo '{"s": ["s1"], "_meta": {"hostvars": {}}}'\n`,
      "inv/6-constructed.yml":
        "plugin: constructed\nkeyed_groups: [{ key: tier, prefix: tier }]\ncompose: { loud: tier | upper }\n",
      "inv/7-later.ini": "[top:children]\ntier_back\n[web]\nweb1 tier=late\n",
      "inv/group_vars/all.yml": "level: all-file\n",
      "inv/group_vars/tier_front.yml": "level: front-file\n",
    });
    const inventory = await loadInventory({ sources: ["inv"], cwd, env: cleanEnv(cwd, env) });
    expect(runInDirectory(cwd, "cat", ["calls"]).stdout).toBe("x\n");

    const listing = toPlainData(
      JSON.parse(runInDirectory(cwd, "ansible-inventory", ["-i", "inv", "--list"]).stdout),
    );
    expect(getHostvars(inventory)).toEqual(listing._meta.hostvars);
    expect(toPlainData(inventory.getHostVariables("web1"))).toMatchObject({
      loud: "FRONT",
      tier: "late",
      level: "front-file",
    });
    expect(inventory.select("top")).toEqual(["web2", "db1"]);
    expect(inventory.getGroupNames("gen1")).toEqual(["made", "outer"]);
    expect([...inventory.graph.all.children].map(({ name }) => name).sort()).toEqual(
      listing.all.children.sort(),
    );
    const fileOf = (host) => basename(inventory.getHostVariables(host).inventory_file);
    expect(["web1", "gen1"].map(fileOf)).toEqual(["1-hosts.ini", "2-made.yml"]);
  });

  test("Ansible gets the vault password and the extra variables, and secrets stay secret", async () => {
    const files = {
      "hosts.yml": encryptVault("all:\n  hosts:\n    a:\n      token: hush\n"),
      "host_vars/a.yml": formatInlineVault(encryptVault("sesame")),
      "groups.yml": "plugin: constructed\nuse_extra_vars: true\ncompose: { site: requested }\n",
    };
    const sources = ["hosts.yml", "groups.yml"];
    const inventory = await loadTestInventory(files, {
      sources,
      env,
      vaultPasswords: ["pw"],
      extraVars: ["requested=oslo"],
    });
    const variables = inventory.getHostVariables("a");
    expect(toPlainData(variables)).toMatchObject({ site: "oslo", token: "hush", pin: "sesame" });
    expect([variables.token, variables.pin]).toEqual([expect.any(Secret), expect.any(Secret)]);
  });

  test("a run logs in at the address that a plugin composed", async () => {
    await using site = await createTestProject({ hosts: 2, env, hostVars: () => ({ ansible_port: 1 }) });
    const compose = `compose: { ansible_port: "'${site.sshd.port}'", place: "'rack ' ~ inventory_hostname" }`;
    await site.write(
      "made.yml",
      `plugin: constructed\n${compose}\ngroups: { picked: "'2' in inventory_hostname" }`,
    );
    const sources = ["-i", site.inventory, "-i", "made.yml"];
    const { code, stdout, stderr } = await site.hostwave([
      "run",
      "picked",
      ...sources,
      "-a",
      "echo {{ place }}",
    ]);
    expect(code, stdout + stderr).toBe(0);
    expect(stdout).toMatch(/^web002 \| CHANGED \| rc=0 >>\nrack web002\n.* 1 host:/);
  });

  test("a plugin that fails is reported with Ansible's message, even beside a good source", async () => {
    const files = { hosts: "a\n", "cloud.yml": "plugin: no.such.cloud\n" };
    await expect(loadTestInventory(files, { sources: ["hosts", "cloud.yml"], env })).rejects.toThrow(
      /cloud.yml: ansible-inventory ended with exit code \d+:.*no\.such\.cloud/s,
    );
  });

  test("hosts that Ansible cannot see are an error, and are fine after the plugin", async () => {
    const cwd = createProjectDirectory({ "made.yml": generator });
    const options = { cwd, env: { ...env, HOME: cwd }, stdin: "piped\n" };
    const [before, after] = await Promise.all([
      runHostwave(["hosts", "all", "-i", "-", "-i", "made.yml"], options),
      runHostwave(["hosts", "all", "-i", "made.yml", "-i", "-"], options),
    ]);
    expect(before).toMatchObject({ code: 1, stderr: expect.stringContaining('not find the host "piped"') });
    expect(after.stdout.split("\n").sort()).toEqual(["", "gen1", "gen2", "piped"]);
  });
});

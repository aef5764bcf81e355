import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { expect, test } from "vitest";
import { loadInventory } from "#ansible/inventory/load";
import { cleanEnv, getHostvars } from "./project.ts";

const CASES = resolve(import.meta.dirname, "../fixtures/cases/inventory");
const names = readdirSync(CASES);

test.for(names)("the recorded case %s gives Ansible's hosts, groups and variables", async (name) => {
  const cwd = join(CASES, name);
  const recorded = JSON.parse(readFileSync(join(cwd, "case.json"), "utf8"));
  const many = { type: "string", multiple: true };
  const { values } = parseArgs({
    args: recorded.args,
    options: { i: many, e: many, "vault-password-file": many },
  });

  const inventory = await loadInventory({
    sources: values.i,
    extraVars: values.e,
    vaultPasswordFiles: values["vault-password-file"],
    cwd,
    env: cleanEnv(cwd),
  });

  expect(getHostvars(inventory)).toEqual(recorded.hostvars);
  const groups = Object.entries(inventory.getGroups()).map(([group, hosts]) => [group, hosts.toSorted()]);
  expect(Object.fromEntries(groups)).toEqual(recorded.groups);
  for (const { pattern, limit, hosts } of recorded.patterns ?? []) {
    expect(inventory.select(pattern, limit ?? undefined), `${pattern} limited to ${limit}`).toEqual(hosts);
  }
});

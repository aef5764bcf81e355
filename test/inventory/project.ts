import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { listInventory } from "#ansible/inventory/listing";
import { loadInventory } from "#ansible/inventory/load";
import { Secret } from "#jinja/values/variables";

/**
 * Writes `files` to a directory that is removed after the test. Files that start with `#!` are executable.
 */
export function createProjectDirectory(files) {
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), "hostwave-inventory-")));
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    const path = join(cwd, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode: String(content).startsWith("#!") ? 0o755 : 0o644 });
  }
  return cwd;
}

/** An environment with none of the user's own Ansible settings. */
export function cleanEnv(cwd, overrides = {}) {
  return { PATH: process.env.PATH, HOME: cwd, LC_ALL: "C.UTF-8", ...overrides };
}

/** Loads the first of `files` as the inventory, unless `options` name other sources. */
export function loadTestInventory(files, options = {}) {
  const cwd = createProjectDirectory(files);
  return loadInventory({
    sources: Object.keys(files).slice(0, 1),
    ...options,
    cwd,
    env: cleanEnv(cwd, options.env),
  });
}

/** Every host's listed variables as plain JSON, with inline vault values opened. */
export function getHostvars(inventory) {
  const { hostvars } = listInventory(inventory)._meta;
  return Object.fromEntries(
    inventory.select("all").map((host) => [host, toPlainData(hostvars[host] ?? {}, inventory.vault)]),
  );
}

export function toPlainData(value, vault) {
  if (value instanceof Secret) return value.reveal();
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => toPlainData(item, vault));
  if (value.__ansible_vault) return vault.createSecret(value.__ansible_vault, "the listing").reveal();
  if ("__ansible_unsafe" in value) return value.__ansible_unsafe;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, toPlainData(item, vault)]));
}

import { inspect } from "node:util";
import { expect, test } from "vitest";
import { listHost, listInventory } from "#ansible/inventory/listing";
import { renderText } from "#ansible/templating/render";
import { Scope } from "#jinja/environment/scope";
import { encryptVault, formatInlineVault } from "./encrypt.ts";
import { loadTestInventory, toPlainData } from "./project.ts";

const files = { hosts: "a\n", "host_vars/a.yml": formatInlineVault(encryptVault("sesame")) };
const vaultPasswords = ["pw"];

test("an inline value stays encrypted in a listing, which loads again", async () => {
  const listing = listInventory(await loadTestInventory(files, { vaultPasswords }));
  expect(listing._meta.hostvars.a).toEqual({ pin: { __ansible_vault: encryptVault("sesame") } });
  const again = await loadTestInventory({ "saved.json": JSON.stringify(listing) }, { vaultPasswords });
  expect(again.getHostVariables("a").pin.reveal()).toBe("sesame");
});

test("an inline value needs its password only when it is used", async () => {
  const locked = (await loadTestInventory(files)).getHostVariables("a").pin;
  expect(() => locked.reveal()).toThrow(/a.yml:1: .*--vault-password-file/);
  const wrong = (await loadTestInventory(files, { vaultPasswords: ["guess"] })).getHostVariables("a").pin;
  expect(() => wrong.reveal()).toThrow(/a.yml:1: the vault password does not decrypt/);
});

test("hosts can be listed without the password of their group's vault", async () => {
  const inventory = await loadTestInventory({ hosts: "a\n", "group_vars/all": encryptVault("pin: sesame") });
  expect(inventory.select("all")).toEqual(["a"]);
  expect(() => inventory.getHostVariables("a")).toThrow(/group_vars\/all: this is vault-encrypted/);
});

test.for([
  ["a vars file", { hosts: "a\n", "group_vars/all": encryptVault("pin: [sesame]") }],
  ["an unsafe value", { hosts: "a\n", "group_vars/all": encryptVault("pin: [!unsafe sesame]") }],
  ["an INI inventory", { hosts: encryptVault("a pin=\"['sesame']\"") }],
  ["a YAML inventory", { hosts: encryptVault("all: {hosts: {a: }, vars: {pin: [sesame]}}") }],
])("the strings of %s that is encrypted as a whole cannot leak into a log", async ([, files]) => {
  const inventory = await loadTestInventory(files, { vaultPasswords });
  const variables = inventory.getHostVariables("a");
  expect(JSON.stringify(variables) + inspect(variables, { depth: 9 })).not.toContain("sesame");
  expect(listHost(inventory, "a")).toEqual({ pin: ["sesame"] });
});

test.for([
  ["a file", { pw: "pw\n" }, { vaultPasswordFiles: ["pw"] }],
  ["a file from Windows", { pw: Buffer.from("\uFEFFpw\r\n", "utf16le") }, { vaultPasswordFiles: ["pw"] }],
  ["a script", { pw: "#!/bin/sh\necho pw" }, { vaultPasswordFiles: ["pw"] }],
  ["a client script", { "k-client": "#!/bin/sh\necho $2" }, { vaultPasswordFiles: ["pw@k-client"] }],
  ["the second of two files", { x: "other", pw: "pw" }, { vaultPasswordFiles: ["x", "pw"] }],
  ["the environment's file", { pw: "pw" }, { env: { ANSIBLE_VAULT_PASSWORD_FILE: "pw" } }],
  ["an identity list", { pw: "pw" }, { env: { ANSIBLE_VAULT_IDENTITY_LIST: "prod@pw" } }],
])("the password may come from %s", async ([, more, options]) => {
  const labelled = { "host_vars/a.yml": formatInlineVault(encryptVault("sesame", "pw", "1.2;AES256;prod")) };
  const inventory = await loadTestInventory({ hosts: "a\n", ...labelled, ...more }, options);
  expect(toPlainData(inventory.getHostVariables("a").pin)).toBe("sesame");
});

test("a password file that is not UTF-8 is used byte for byte", async () => {
  const password = Buffer.from("s\xe9same\xa0", "latin1");
  const files = {
    hosts: "a\n",
    "host_vars/a.yml": formatInlineVault(encryptVault("sesame", password)),
    pw: password,
  };
  expect(
    toPlainData((await loadTestInventory(files, { vaultPasswordFiles: ["pw"] })).getHostVariables("a").pin),
  ).toBe("sesame");
});

test("an inline vault value that is not UTF-8 is an error", async () => {
  const files = {
    hosts: "a\n",
    "host_vars/a.yml": formatInlineVault(encryptVault(Buffer.from([0x61, 0xe9]))),
  };
  const { pin } = (await loadTestInventory(files, { vaultPasswords })).getHostVariables("a");
  expect(() => toPlainData(pin)).toThrow(/a.yml:\d+: this vault value is not UTF-8/);
});

test("an encrypted file's templates are rendered, except where they are unsafe", async () => {
  const vars = encryptVault('user: ana\nurl: "sesame:{{ user }}"\nraw: !unsafe "{{ user }}"');
  const variables = (
    await loadTestInventory({ hosts: "a\n", "group_vars/all": vars }, { vaultPasswords })
  ).getHostVariables("a");
  expect(JSON.stringify(variables)).not.toContain("sesame");
  expect(renderText("{{ url }} {{ raw }}", new Scope([{ variables, templated: true }]))).toBe(
    "sesame:ana {{ user }}",
  );
});

test("a truncated vault is reported as damaged", async () => {
  await expect(
    loadTestInventory({ hosts: encryptVault("a").slice(0, -20) }, { vaultPasswords }),
  ).rejects.toThrow(/damaged/);
});

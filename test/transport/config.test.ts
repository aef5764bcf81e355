import { execFileSync } from "node:child_process";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import type { Connection } from "#core/model/target";
import { resolveEndpoint } from "#ssh/endpoint/resolve";
import { getLocalEnvironment, localAccount } from "#ssh/local-environment";
import { createTempDirectory, createTestDialer } from "./dialer.ts";

const local = getLocalEnvironment({ cwd: "/", env: { HOME: localAccount.home } });
const resolveWithDefaults = (connection: Connection, defaults = {}) =>
  resolveEndpoint(connection, local, { allowLocal: true, defaults });

/** Settings that keep both sides away from the real ~/.ssh. */
const configSuffix = "\nMatch all\nIdentityFile /none/last\nUserKnownHostsFile /none/known\n";

async function compareWithOpenssh(sshConfig: string, address: string, sshArgs: string[] = []) {
  const printed = execFileSync("ssh", ["-G", "-F", sshConfig, ...sshArgs, address], { stdio: "pipe" });
  const lines = String(printed).split("\n");
  const getValues = (keyword: string) =>
    lines.filter((line) => line.startsWith(`${keyword} `)).map((line) => line.slice(keyword.length + 1));
  const getValue = (keyword: string) => getValues(keyword)[0];
  const actual = await resolveWithDefaults({ address, sshConfig, sshArgs });
  expect({
    hostname: actual.host,
    user: actual.user,
    port: String(actual.port),
    keys: actual.keys.files.map(({ path }) => path),
    identitiesOnly: actual.keys.identitiesOnly,
    agent: actual.keys.agent,
    knownHosts: actual.hostKeys.userFiles.join(" "),
    checking: actual.hostKeys.checking,
    keyAlias: actual.keyAlias,
    jump: actual.jump?.alias,
    command: actual.proxyCommand,
  }).toEqual({
    hostname: getValue("hostname"),
    user: getValue("user"),
    port: getValue("port"),
    keys: getValues("identityfile"),
    identitiesOnly: getValue("identitiesonly") === "yes",
    agent: getValue("identityagent"),
    knownHosts: getValue("userknownhostsfile"),
    checking:
      { true: "strict", ask: "strict", false: "off" }[getValue("stricthostkeychecking") as string] ??
      "accept-new",
    keyAlias: getValue("hostkeyalias"),
    jump: getValue("proxyjump"),
    command: getValue("proxycommand"),
  });
}

const pick = fc.constantFrom;
const setting = pick(
  ...["HostName %h.example.com", "Hostname=DB1", "hostname 10.0.0.1", "User ana", 'User = "bo"', "Port 2222"],
  ...[
    "port\t23 # a comment",
    "IdentityFile /none/a",
    'IdentityFile "/none/with space"',
    "IdentitiesOnly yes",
  ],
  ...["IdentitiesOnly no", "IdentityAgent /none/agent-%h", "UserKnownHostsFile /none/%r@%h:%p /none/%n-%C"],
  ...["StrictHostKeyChecking no", "StrictHostKeyChecking accept-new", "StrictHostKeyChecking yes"],
  ...[
    "HostKeyAlias Shared",
    "ProxyJump gate",
    "ProxyJump none",
    "ProxyCommand nc -x 'a b'",
    "ProxyCommand none",
  ],
);
const patterns = fc.array(
  pick("*", "web*", "web?", "web1", "db1", "WEB1", "!web2", "*.example.com", "!db*", "10.*"),
  { minLength: 1, maxLength: 3 },
);
const criterion = fc.oneof(
  fc
    .tuple(pick("host", "!host", "originalhost"), patterns)
    .map(([name, list]) => `${name} ${list.join(",")}`),
  pick(
    "user ana",
    "!user bo,ana",
    `localuser ${localAccount.name}`,
    "final",
    "canonical",
    'exec "test %h = db1"',
    "!exec false",
  ),
);
const header = fc.oneof(
  patterns.map((list) => `Host ${list.join(" ")}`),
  fc.array(criterion, { minLength: 1, maxLength: 2 }).map((list) => `Match ${list.join(" ")}`),
);
const generateLines = (line: fc.Arbitrary<string>) =>
  fc.array(line, { maxLength: 14, size: "max" }).map((lines) => lines.join("\n"));
const line = fc.oneof({ arbitrary: setting, weight: 2 }, header);
const args = pick([], ["-l", "cy"], ["-p2200"], ["-o", "HostName=web2"], ["-4Co", "User bo"], ["-J", "gate"]);

test("generated configs resolve as ssh -G resolves them", async () => {
  const root = await createTempDirectory();
  const outer = generateLines(fc.oneof({ arbitrary: line, weight: 8 }, fc.constant("Include DIR/*.conf")));
  const alias = pick("web1", "web2", "db1", "WEB1", "web10");
  const property = fc.asyncProperty(
    outer,
    generateLines(line),
    alias,
    args,
    async (main, included, address, sshArgs) => {
      const dir = mkdtempSync(join(root, "case"));
      writeFileSync(join(dir, "a.conf"), included, { mode: 0o600 });
      writeFileSync(
        join(dir, "config"),
        `Host gate\nProxyJump none\nHost *\n${main.replaceAll("DIR", dir)}${configSuffix}`,
      );
      await compareWithOpenssh(join(dir, "config"), address, sshArgs);
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 100 });
});

test("the connection wins over its arguments, they over the worker's flags, and those over the config", async () => {
  const { write } = await createTestDialer();
  const base = { address: "web", sshConfig: await write("config", `User config${configSuffix}`) };
  const sshArgs = ["-l", "argument"];
  const users = await Promise.all([
    resolveWithDefaults({ ...base, sshArgs, user: "connection" }, { user: "flag" }),
    resolveWithDefaults({ ...base, sshArgs }, { user: "flag" }),
    resolveWithDefaults(base, { user: "flag" }),
    resolveWithDefaults(base),
  ]);
  expect(users.map(({ user }) => user)).toEqual(["connection", "argument", "flag", "config"]);
});

test("an edit to the config, or a new file among its includes, is seen by the next route", async () => {
  const { route, write } = await createTestDialer();
  const getRouteAddress = async () => (await route({ address: "web", user: "ana" })).key.split("#")[0];
  await write(".ssh/config", "Include conf.d/*\nPort 1");
  expect(await getRouteAddress()).toBe("ana@web:1");
  await write(".ssh/config", "Include conf.d/*\nPort 22");
  await setImmediate();
  expect(await getRouteAddress()).toBe("ana@web:22");
  await write(".ssh/conf.d/web", "Host web\nPort 3");
  expect(await getRouteAddress()).toBe("ana@web:3");
});

test.each([
  ["a BOM and CRLF", (text: string) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
  ["UTF-16", (text: string) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ["tabs and trailing spaces", (text: string) => text.replaceAll(" ", "\t").replaceAll("\n", "  \n\n")],
])("a config with %s reads like a clean one", async (_, vary) => {
  const { route, write } = await createTestDialer();
  await write(".ssh/config", vary("Host web\n User ana\n Port 2\n"));
  expect((await route({ address: "web" })).key).toMatch(/^ana@web:2#/);
});

test.each([
  ["Port http", "config:2: Port takes a number"],
  ["StrictHostKeyChecking maybe", "config:2: StrictHostKeyChecking takes one of"],
  ['User "ana', "config:2: a quote is not closed"],
  ["User", "config:2: the keyword has no value"],
  ["Match host", "config:2: Match host needs a value"],
  ["Include config", "config:2: Include is nested too deeply"],
  ["IdentityFile %z", "config:2: %z is not a known token"],
  ["ProxyJump a:b", "config:2: ProxyJump takes"],
])("%s is an error with its file and line", async (text, message) => {
  const { route, write } = await createTestDialer();
  await write(".ssh/config", `# mine\n${text}\n`);
  await expect(route({ address: "web" })).rejects.toMatchObject({
    code: "bad_ssh_setting",
    message: expect.stringContaining(message),
  });
});

test.each([[["-o"]], [["elsewhere"]], [["-W", "a:22"]], [["-E", "log"]], [["-o", "Include=x"]]])(
  "the SSH arguments %j are refused, not ignored",
  async (sshArgs) => {
    const { route } = await createTestDialer();
    await expect(route({ address: "web", sshArgs })).rejects.toMatchObject({ code: "bad_ssh_setting" });
  },
);

test("settings that a job cannot honour get a note", async () => {
  const { route, write } = await createTestDialer();
  expect((await route({ address: "web" })).notes).toEqual([]);
  await write(".ssh/config", "RemoteCommand sudo -i\nLocalForward 1 localhost:2");
  expect((await route({ address: "web" })).notes.join()).toMatch(/RemoteCommand.*forwardings/);
  expect((await route({ address: "web", transport: "local", user: "hw-other" })).notes.join()).toContain(
    "not as hw-other",
  );
});

test("routes share a key only if their connections are interchangeable", async () => {
  const { route, write } = await createTestDialer();
  const variants: Partial<Connection>[] = [
    {},
    { address: "db" },
    { port: 2 },
    { user: "hw-other" },
    { password: "one" },
    { password: "two" },
    { keyFile: await write("key", "") },
    { hostKeyChecking: "off" },
    { knownHosts: "known" },
    { sshArgs: ["-J", "a"] },
    { sshArgs: ["-J", "b"] },
    { sshArgs: ["-oIdentityAgent=agent"] },
    { transport: "openssh" },
    { transport: "local" },
  ];
  const keys = () =>
    Promise.all(variants.map(async (changes) => (await route({ address: "web", ...changes })).key));
  const first = await keys();
  expect(new Set(first).size).toBe(variants.length);
  expect(await keys()).toEqual(first);
});

import { readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createPythonHost } from "./host.ts";

type Host = Awaited<ReturnType<typeof createPythonHost>>;

const listCacheFiles = ({ cache }: Host) =>
  readdirSync(cache, { recursive: true, encoding: "utf8" }).filter((name) => !name.startsWith("server+"));

function corruptFiles(host: Host, names: string[]) {
  for (const name of names) {
    const path = join(host.cache, name);
    if (statSync(path).isFile()) writeFileSync(path, "?", { flag: "r+" });
  }
}

test("code is sent once, privately, and sent again only where it was damaged", async () => {
  const host = await createPythonHost();
  await host.run("ping");
  await host.run("stat", { path: "/" });
  expect(host.sent).toHaveLength(3);
  await host.run("ping");
  expect(host.sent).toHaveLength(3);
  expect(
    ["", ...listCacheFiles(host)].filter((name) => statSync(join(host.cache, name)).mode & 0o077),
  ).toEqual([]);

  corruptFiles(host, listCacheFiles(host));
  const freshInterpreter = { environment: { LANG: "C" } };
  expect(await host.run("ping", {}, freshInterpreter)).toMatchObject({ result: { ping: "pong" } });
  expect(host.sent.slice(3)).toEqual(host.sent.slice(0, 2));
});

test("a host with no sha256sum still runs no damaged code, and the next run repairs it", async () => {
  const host = await createPythonHost({ without: ["sha256sum"] });
  await host.run("ping");
  corruptFiles(host, host.sent.slice(1));
  expect((await host.run("ping")).error).toEqual({
    code: "cache_damaged",
    message: expect.stringContaining("Run it again"),
  });
  expect(await host.run("ping")).toMatchObject({ state: "ok" });
});

test("a cache that is removed in the middle of a run is named as the cause", async () => {
  const host = await createPythonHost();
  const launch = { run: "play" };
  await host.run("ping", {}, { launch });
  rmSync(host.cache, { recursive: true, maxRetries: 5 });
  const next = await host.run("ping", {}, { launch: { ...launch, jid: "play.0.1" } });
  expect(next.error?.code).toBe("cache_damaged");
  expect(await host.run("ping")).toMatchObject({ state: "ok" });
});

test("retention removes code once no run that used it is kept", async () => {
  const host = await createPythonHost();
  const purge = (run: string) => host.client.session.purge(host.client.identity.dir, "store", run);
  await host.run("ping", {}, { launch: { run: "first" } });
  await host.run("stat", { path: "/" }, { launch: { run: "second" } });
  const [core, ping, stat] = host.sent;

  await purge("first");
  expect(listCacheFiles(host)).toEqual(expect.arrayContaining([core, stat]));
  expect(listCacheFiles(host).filter((name) => name.startsWith(String(ping)))).toEqual([]);
  await purge("second");
  expect(listCacheFiles(host)).toEqual([]);
});

import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createCleanEnvironment, hostwavePath } from "../fleet/cli.ts";
import { Program } from "../fleet/program.ts";
import { findFreePort } from "../fleet/sshd.ts";

/**
 * Runs a Compose project's commands without containers. Each mount becomes a path under `root`, and each port a
 * free one on loopback. Commands, environments and mounted files are rewritten to match.
 */
export async function createProcessRunner(project, root: string) {
  const mounts = Object.values(project.services).flatMap(({ volumes = [], configs = [] }) => [
    ...volumes,
    ...configs.map((config) => ({ ...config, type: "config" })),
  ]);
  const targets = [...new Set(mounts.map(({ target }) => target))].sort((a, b) => b.length - a.length);
  const sharedPorts = { 6379: await findFreePort(), 2222: await findFreePort() };
  const rewriteForLocalhost = (text: string, ports = sharedPorts): string =>
    text
      .replace(new RegExp(`(?<![\\w/])(${targets.join("|")})\\b`, "g"), (path) => join(root, path))
      .replace("@redis:", "@127.0.0.1:")
      .replace("0.0.0.0", "127.0.0.1")
      .replace(/\b\d{4}\b/g, (port) => ports[port] ?? port);

  for (const { type, source, target } of mounts) {
    const path = join(root, target);
    mkdirSync(type === "config" ? dirname(path) : path, { recursive: true });
    if (type === "config") writeFileSync(path, rewriteForLocalhost(project.configs[source].content));
    if (type !== "bind") continue;
    cpSync(source, path, { recursive: true });
    for (const { name } of readdirSync(path, { withFileTypes: true }).filter((entry) => entry.isFile())) {
      writeFileSync(join(path, name), rewriteForLocalhost(readFileSync(join(path, name), "utf8")));
    }
  }

  /** One copy of a service. Each has port 8080 to itself, as a container has. */
  async function startContainer(name: string, ...moreArgs: string[]) {
    const { command, environment = {}, healthcheck } = project.services[name];
    const ports = { ...sharedPorts, 8080: await findFreePort() };
    const env = createCleanEnvironment(join(root, "home/node"));
    for (const [variable, value] of Object.entries(environment))
      env[variable] = rewriteForLocalhost(value, ports);
    const exec = (words: string[]): Program => {
      const [file, ...args] = words.map((word) => rewriteForLocalhost(word, ports));
      if (file === "hostwave") return new Program(process.execPath, [hostwavePath, ...args], { env });
      return new Program(file, args, { env });
    };
    return Object.assign(exec([...command, ...moreArgs]), {
      ports,
      exec: (...words: string[]) => exec(words).finished,
      async isHealthy() {
        const [form, ...words] = healthcheck.test;
        return (await exec(form === "CMD" ? words : ["sh", "-c", ...words]).finished).code === 0;
      },
    });
  }
  return startContainer;
}

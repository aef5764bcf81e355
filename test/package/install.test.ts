import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { repositoryRoot } from "../fleet/build.ts";
import { Program } from "../fleet/program.ts";
import { createTestProject, type TestProject } from "../fleet/project.ts";
import { findFreePort } from "../fleet/sshd.ts";
import { createCheckout } from "./checkout.ts";

const INSTALL_TIMEOUT = 480_000;

let testProject: TestProject;
let checkout: string;

beforeAll(async () => {
  testProject = await createTestProject({ hosts: 2 });
  checkout = createCheckout(join(testProject.dir, "checkout"));
});
afterAll(() => testProject[Symbol.asyncDispose]());

async function expectSuccess(file, args, options) {
  const { code, stdout, stderr } = await testProject.addDisposable(new Program(file, args, options)).finished;
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

/** With the developer's registry and cache, and without the settings that `npm test` hands down. */
function runNpm(cwd, ...args) {
  const inherited = /^npm_(?!config_(registry|cache|userconfig)$)/;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !inherited.test(name)));
  // With no compiler, ssh2 leaves out its optional native parts, which are slow to build.
  const settings = { CXX: "false", npm_config_prefer_offline: "true", npm_config_audit: "false" };
  return expectSuccess("npm", args, { cwd, env: { ...env, ...settings } });
}

async function expectToRunJobs(command, stackName) {
  const env = { ...testProject.env, HOSTWAVE_HOME: join(testProject.home, stackName) };
  const stdout = await expectSuccess(
    command,
    ["run", "all", "-a", "echo {{ inventory_hostname | upper }}!"],
    {
      env,
    },
  );
  expect(stdout).toContain("web001 | CHANGED | rc=0 >>\nWEB001!");
  expect(stdout).toContain("web002 | CHANGED | rc=0 >>\nWEB002!");
}

describe("installed from npm pack", () => {
  let project: string;
  const command = () => join(project, "node_modules/.bin/hostwave");
  const getInstallDirectory = () => join(project, "node_modules/hostwave");

  beforeAll(async () => {
    project = join(await testProject.write("project/package.json", '{ "type": "module" }'), "..");
    symlinkSync(join(repositoryRoot, "node_modules"), join(checkout, "node_modules"));
    await testProject.write("checkout/deploy/ssh/id_ed25519", "a key that Compose's workers use");
    const tarball = (await runNpm(checkout, "pack")).trim().split("\n").at(-1);
    await runNpm(project, "install", join(checkout, tarball));
  }, INSTALL_TIMEOUT);

  test("the command runs jobs", () => expectToRunJobs(command(), "packed"));

  test("the dashboard serves its page and the queue board", async () => {
    const port = await findFreePort();
    const token = "an-operator-token-for-this-test";
    const env = { ...testProject.env, HOSTWAVE_TOKEN: token };
    await using dashboard = new Program(command(), ["serve", "--port", String(port)], { env });
    await dashboard.waitFor(`:${port}`);
    const get = async (path) => {
      const response = await fetch(`http://127.0.0.1:${port}${path}`, {
        headers: { authorization: `Bearer ${token}` },
      });
      expect(response.status, path).toBe(200);
      return response.text();
    };

    expect(await get(/src="(\/assets\/[^"]+\.js)"/.exec(await get("/"))[1])).toContain("/api/v1");
    expect(await get("/queues")).toContain("hostwave queues");
  });

  test("the example on the library page runs", async () => {
    const example = readFileSync(join(repositoryRoot, "examples/library.js"), "utf8");
    expect(readFileSync(join(repositoryRoot, "docs/reference/library.md"), "utf8")).toContain(example);

    const file = await testProject.write("project/example.js", example);
    const stdout = await expectSuccess(process.execPath, [file, testProject.inventory], {
      env: testProject.env,
    });

    expect(stdout.trim().split("\n").sort()).toEqual([
      "2 of 2 hosts ok",
      "web001: hello from web001",
      "web002: hello from web002",
    ]);
  });

  test.each([
    ["nodenext", "nodenext"],
    ["preserve", "bundler"],
  ])("a TypeScript program type-checks with --module %s, and no other types", async (module, resolution) => {
    cpSync(join(repositoryRoot, "test/package/consumer.ts"), join(project, "consumer.ts"));
    const flags = `--noEmit --strict --target es2022 --module ${module} --moduleResolution ${resolution}`;
    const tsc = join(repositoryRoot, "node_modules/.bin/tsc");
    await expectSuccess(tsc, [...flags.split(" "), "consumer.ts"], { cwd: project });
  });

  test("the library exports only what its page describes", async () => {
    const script = 'console.log(Object.keys(await import("hostwave")).join())';
    const names = await expectSuccess(process.execPath, ["--input-type=module", "-e", script], {
      cwd: project,
    });
    expect(names.trim()).toBe("HostwaveError,connect,startWorker");
  });

  test("it brings the licences of what it bundles, and declares those packages", () => {
    const notices = readFileSync(join(getInstallDirectory(), "dist/NOTICES.txt"), "utf8");
    expect(notices).toMatch(/^bullmq .*MIT/m);
    expect(existsSync(join(getInstallDirectory(), "packages"))).toBe(false);

    const lock = JSON.parse(readFileSync(join(repositoryRoot, "package-lock.json"), "utf8"));
    const bundled = [...notices.matchAll(/^(\S+) \d+\.\d+\.\S+ \(.*\)$/gm)].map(([, name]) => name);
    expect(bundled.filter((name) => lock.packages[`node_modules/${name}`]?.dev)).toEqual([]);
  });

  test("the library and the services load BullMQ as it is installed, and other commands do not", async () => {
    const spy = await testProject.write(
      "spy.cjs",
      'process.on("exit", () => console.log(require.resolve("bullmq", { paths: ["."] }) in require.cache));',
    );
    const isBullMqLoaded = async (...args) => {
      const program = new Program(process.execPath, ["-r", spy, ...args], {
        cwd: project,
        env: testProject.env,
      });
      return (await testProject.addDisposable(program).finished).stdout.trim().split("\n").at(-1);
    };
    const script = 'import("hostwave").then(({ startWorker }) => startWorker({ redis: "no URL" }))';

    expect(await isBullMqLoaded("-e", script)).toBe("true");
    expect(await isBullMqLoaded(command(), "--redis", "no URL", "worker")).toBe("true");
    expect(await isBullMqLoaded(command(), "serve", "--help")).toBe("true");
    expect(await isBullMqLoaded(command(), "run", "worker", "--help")).toBe("false");
  });

  test("it holds every file that its docs link to, and no key", () => {
    const pages = readdirSync(getInstallDirectory(), { recursive: true }).filter(
      (file) => file.endsWith(".md") && !file.startsWith("node_modules"),
    );
    const links = pages.flatMap((page) => {
      const prose = readFileSync(join(getInstallDirectory(), page), "utf8").replace(
        /```.*?```|`[^`\n]*`/gs,
        "",
      );
      return [...prose.matchAll(/\]\((?!\w+:)([^)#]+)/g)].map(([, path]) => join(dirname(page), path));
    });
    expect(links).toContain("examples/rolling-upgrade.yml");
    expect(links.filter((path) => !existsSync(join(getInstallDirectory(), path)))).toEqual([]);
    expect(existsSync(join(getInstallDirectory(), "deploy/systemd/hostwave-worker.service"))).toBe(true);
    expect(existsSync(join(getInstallDirectory(), "deploy/ssh"))).toBe(false);
  });
});

test("installed globally from a git URL, the command runs jobs", { timeout: INSTALL_TIMEOUT }, async () => {
  const prefix = join(testProject.dir, "global");
  const flags = ["--global", "--allow-git=all", "--allow-scripts=ssh2", "--prefix", prefix];
  await runNpm(testProject.dir, "install", ...flags, `git+file://${checkout}`);
  await expectToRunJobs(join(prefix, "bin/hostwave"), "from-git");
});

// The lists here hold the names that the user docs of a release showed. Those must keep working.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as library from "../../packages/cli/src/library.ts";
import { createProgram, loadCommand } from "../../packages/cli/src/program.ts";
import { ExitCode } from "../../packages/cli/src/terminal/exit-code.ts";
import { startServer } from "../dashboard/server.ts";
import { repositoryRoot } from "../fleet/build.ts";
import { startTestFleet } from "../fleet/fleet.ts";
import { listLibraryTypes } from "./declarations.ts";

const readRepositoryFile = (path) => readFileSync(join(repositoryRoot, path), "utf8");

function expectPinned(name, actual) {
  const pinned = readRepositoryFile(`test/interface/${name}.txt`).trimEnd().split("\n");
  const missing = new Set(pinned).difference(new Set(actual));
  expect([...missing], "these documented names are gone, which breaks users' programs").toEqual([]);
}

test("the library's exports, methods, options and fields include those that were documented", () => {
  expectPinned("library", [...Object.keys(library), ...listLibraryTypes()]);
});

test("the commands, flags and exit codes include those that were documented", async () => {
  const program = createProgram();
  await Promise.all(program.commands.map(loadCommand));
  const listCommandPaths = (command, path) => [
    path,
    ...command.options.flatMap(({ short, long }) =>
      [short, long].filter(Boolean).map((flag) => `${path} ${flag}`),
    ),
    ...command.commands.flatMap((inner) => listCommandPaths(inner, `${path} ${inner.name()}`)),
  ];
  const exits = Object.values(ExitCode).map((code) => `exit ${code}`);
  expectPinned("commands", [...listCommandPaths(program, "hostwave"), ...exits]);
});

test("the API's routes, parameters and fields include those that were documented", async () => {
  await using fleet = await startTestFleet({ workers: 0 });
  const { paths, components } = (await (await startServer(fleet)).api("/openapi.json")).body;
  const listFieldPaths = (node, path) =>
    Object.entries(typeof node === "object" ? (node ?? {}) : {}).flatMap(([key, inner]) =>
      key === "properties"
        ? Object.entries(inner).flatMap(([name, field]) => [
            `${path}.${name}`,
            ...listFieldPaths(field, `${path}.${name}`),
          ])
        : listFieldPaths(inner, path),
    );
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => [`${method.toUpperCase()} ${path}`, operation]),
  );
  expectPinned("api", [
    ...operations.flatMap(([route, { parameters = [], requestBody, responses }]) => [
      route,
      ...parameters.filter((each) => each.in !== "path").map((each) => `${route} ${each.in}.${each.name}`),
      ...listFieldPaths(requestBody, `${route} body`),
      ...listFieldPaths(responses, `${route} answer`),
    ]),
    ...Object.entries(components.schemas).flatMap(([name, schema]) => listFieldPaths(schema, name)),
  ]);
});

test("what each command prints with --json still has the fields that were released", async () => {
  await using fleet = await startTestFleet({ hosts: ["web1"] });
  const hasPath = (value, [key, ...rest]) =>
    key === undefined || (key in Object(value) && hasPath(value[key], rest));
  await fleet.write("site.yml", "- { hosts: all, gather_facts: false, tasks: [ping: ] }\n");
  await fleet.write("jobs.yml", "jobs: { hello: { pattern: all, command: 'true' } }\n");

  for (const line of readRepositoryFile("test/interface/json.txt").trimEnd().split("\n")) {
    const [command, fields] = line.split(": ");
    const { stdout } = await fleet.hostwave([...command.split(" "), "--json"]);
    const printed = JSON.parse(stdout);
    expect(
      fields.split(" ").filter((field) => !hasPath(printed, field.split("."))),
      command,
    ).toEqual([]);
  }
});

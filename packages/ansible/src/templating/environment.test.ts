import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { ExternalCalls } from "#jinja/environment/external-calls";
import { evaluateWhenReady, Pending } from "#jinja/environment/pending";
import { Scope } from "#jinja/environment/scope";
import { DiskFiles } from "../files/disk-files.ts";
import { evaluateCondition, renderFile, renderText, renderValue, runLookup } from "./render.ts";

const directory = mkdtempSync(join(tmpdir(), "hostwave-lookups-"));
afterAll(() => rmSync(directory, { recursive: true }));

function createScope({ variables = {}, settings = {}, files = new DiskFiles(), ...options } = {}) {
  const external = new ExternalCalls({ allowLocal: true, ...options });
  const layer = { variables: { playbook_dir: directory, ...variables }, templated: true };
  return new Scope([layer], new Set(), { files, env: { GREETING: "hello" }, settings, external });
}

test.for([
  "{{ lookup('env', 'PATH') }}",
  "{{ lookup('file', '/etc/passwd') }}",
  "{{ lookup('pi' ~ 'pe', 'id') }}",
  "{{ lookup('config', 'DEFAULT_FORKS') }}",
  "{{ '$PATH' | expandvars }}",
  "{{ '/etc/*' | fileglob }}",
  "{{ '/etc' is exists }}",
  "{% include 'etc/passwd' %}",
])("without an environment, %s reads nothing", (template) => {
  expect(() => renderText(template, new Scope([]))).toThrow(/this template may not/);
});

test.for(["pipe", "lines", "url", "password", "community.general.dig"])(
  "the lookup %s needs --allow-local",
  (name) => {
    const render = () => renderText(`{{ lookup('${name}', 'refused') }}`, createScope({ allowLocal: false }));
    expect(render).toThrow("--allow-local");
    expect(existsSync(join(directory, "refused"))).toBe(false);
  },
);

test("a step that is evaluated again, because a file was not there yet, runs its program once", async () => {
  let fetched = false;
  const read = () => {
    if (fetched) return Buffer.from("late");
    throw new Pending(Promise.resolve().then(() => (fetched = true)));
  };
  const scope = createScope({ files: { getStatus: () => ({ kind: "file" }), read } });
  const template =
    "{{ lookup('pipe', 'echo $GREETING | tee -a calls') }} {{ none | default(lookup('file', 'f', errors='ignore'), true) }}";
  expect(await evaluateWhenReady(() => renderText(template, scope))).toBe("hello late");
  expect(readFileSync(join(directory, "calls"), "utf8")).toBe("hello\n");
});

test("workers that share no disk get one password, and each keeps it private", async () => {
  const sharedValues = new Map();
  const shareValue = async (key, proposal) =>
    sharedValues.get(key) ?? sharedValues.set(key, proposal).get(key);
  const template =
    "{{ lookup('password', 'secrets/db length=12') }} {{ lookup('password', 'secrets/db', encrypt='md5_crypt') }}";
  const outputs = [];
  for (const _ of ["one worker", "another"]) {
    rmSync(join(directory, "secrets"), { recursive: true, force: true });
    const scope = createScope({ shareValue });
    outputs.push(await evaluateWhenReady(() => renderText(template, scope)));
  }
  expect(outputs[1]).toBe(outputs[0]);
  expect(statSync(join(directory, "secrets/db")).mode & 0o777).toBe(0o600);
  // A later run reads the file, for which it needs no permission.
  expect(renderText(template, createScope({ allowLocal: false }))).toBe(outputs[0]);
});

test("the lookup url follows a redirect, and reports an HTTP error", async () => {
  const server = createServer(({ url }, response) =>
    response.writeHead({ "/old": 302, "/new": 200 }[url] ?? 404, { location: "/new" }).end("a\nb\n"),
  );
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const scope = createScope({ variables: { site: `http://127.0.0.1:${server.address().port}` } });
  const fetched = (path) =>
    evaluateWhenReady(() => renderValue(`{{ query('url', site ~ '${path}') }}`, scope));
  try {
    expect(await fetched("/old")).toEqual(["a", "b"]);
    await expect(fetched("/gone")).rejects.toThrow("HTTP error 404");
  } finally {
    server.close();
  }
});

test("a loop's lookup takes rendered terms, and renders none of them again", () => {
  expect(runLookup("items", [["{{ 1 }}"], 2], createScope())).toEqual(["{{ 1 }}", 2]);
  expect(runLookup("dict", { a: 1 }, createScope())).toEqual([{ key: "a", value: 1 }]);
  expect(runLookup("sequence", "count=2", createScope())).toEqual(["1", "2"]);
});

test("a file follows the module's options, and its #jinja2 header overrides them", () => {
  const text = "{% if true %}\n<< 1 >>\n{% endif %}\n";
  const options = { variableStartString: "<<", variableEndString: ">>", newlineSequence: "\r\n" };
  expect(renderFile(text, createScope(), options)).toBe("1\r\n");
  expect(renderFile(`#jinja2: trim_blocks: False\n${text}`, createScope(), options)).toBe("\r\n1\r\n");
  expect(renderFile("a\nb\n", createScope(), { newlineSequence: "\r\n" })).toBe("a\nb\n");
});

test("an error in an included template gives that file and its line", () => {
  writeFileSync(join(directory, "inner.j2"), "a\n{{ missing }}\n");
  const render = () =>
    renderFile("{% include 'inner.j2' %}", createScope(), { path: join(directory, "outer.j2") });
  expect(render).toThrow(`${directory}/inner.j2:2: 'missing' is undefined`);
});

test("ansible_managed comes from a variable, or else from ansible.cfg", () => {
  const settings = { ansibleManaged: "Made from {file}" };
  const render = (variables) =>
    renderFile("{{ ansible_managed }}", createScope({ settings, variables }), { name: "a.j2" });
  expect(render({})).toBe("Made from a.j2");
  expect(render({ ansible_managed: "Mine" })).toBe("Mine");
});

test("allow_broken_conditionals takes any value as true or false", () => {
  const scope = createScope({ settings: { allowBrokenConditionals: true } });
  expect(["'no'", "[]", ""].map((condition) => evaluateCondition(condition, scope))).toEqual([
    true,
    false,
    true,
  ]);
});

test("hash_behaviour=merge combines a dict with those under it, unless its layer replaces them", () => {
  const scope = createScope({
    settings: { hashBehaviour: "merge" },
    variables: { db: { port: "{{ 1 }}", tls: { a: 1 } } },
  });
  const layer = { variables: { db: { tls: { b: "{{ 2 }}" } } }, templated: false };
  expect(renderValue("{{ db }}", scope.with(layer))).toEqual({ port: 1, tls: { a: 1, b: "{{ 2 }}" } });
  expect(renderValue("{{ db | list }}", scope.with({ ...layer, replaces: true }))).toEqual(["tls"]);
});

test.for([
  "lookup('csvfile', 'k', file='latin1.txt', delimiter='=')",
  "lookup('ini', 'k', file='latin1.txt', type='properties')",
  "lookup('pipe', 'cat latin1.txt')",
  "lookup('lines', 'cat latin1.txt')",
  "'/+k=' | b64decode",
  "'w6k=' | b64decode('ascii')",
  "'YQBi' | b64decode('utf-16-le')",
  "'é'.encode('latin1').decode()",
])("%s fails on invalid bytes instead of replacing them", (expression) => {
  writeFileSync(join(directory, "latin1.txt"), "k=café\n", "latin1");
  expect(() => renderText(`{{ ${expression} }}`, createScope())).toThrow(/is not valid (utf|ascii)/);
});

test.for([
  ["'Y2Fm6Q==' | b64decode('latin1')", "café"],
  ["'/v8AYQ==' | b64decode('utf-16')", "a"],
  ["'café'.encode('ascii', 'ignore').decode()", "caf"],
  ["'5 €'.encode('latin1', 'replace').decode()", "5 ?"],
  ["'café'.encode('latin1').decode('utf-8', 'replace')", "caf\uFFFD"],
])("%s gives %s", ([expression, expected]) => {
  expect(renderText(`{{ ${expression} }}`, createScope())).toBe(expected);
});

test("a character that the encoding lacks is an error", () => {
  expect(() => renderText("{{ '€' | b64encode('latin1') }}", createScope())).toThrow("latin1 cannot encode");
});

test.runIf(process.platform === "linux")("the test mount finds mount points, and needs --allow-local", () => {
  const template = "{{ ['/', '/proc', '/proc/self', '/proc/1', '/no/such'] | select('mount') | join(' ') }}";
  expect(renderText(template, createScope())).toBe("/ /proc");
  expect(() => renderText(template, createScope({ allowLocal: false }))).toThrow("--allow-local");
});

import { expect, test } from "vitest";
import { LazyMap, Scope, toUnsafeText } from "#jinja/environment/scope";
import { Secret } from "#jinja/values/variables";
import { checkTemplate, findSyntaxError, findTemplateReferences } from "./check.ts";
import { evaluateCondition, evaluateExpression, renderFile, renderText, renderValue } from "./render.ts";

const createScope = (variables) => new Scope([{ variables, templated: true }]);

test("host output is never rendered, however it is reached", () => {
  const hostOutput = { variables: { out: { stdout: "{{ 6 * 7 }}" } }, templated: false };
  const scope = createScope({ alias: "{{ out.stdout }}", marked: toUnsafeText("{{ 6 * 7 }}") }).with(
    hostOutput,
  );
  const everywhere = scope.with({ variables: { hostvars: { web1: scope } }, templated: false });
  for (const path of ["out.stdout", "alias", "marked", "hostvars.web1.alias", "lookup('vars', 'alias')"]) {
    expect(renderText(`<{{ ${path} }}>`, everywhere)).toBe("<{{ 6 * 7 }}>");
  }
});

test("another host's variables are rendered as that host's, and only when they are read", () => {
  const requestedHosts = [];
  const hostvars = new LazyMap(
    () => ["web1", "db1"],
    (name) =>
      requestedHosts.push(name) && createScope({ name, url: "http://{{ name }}", bad: "{{ 1 / 0 }}" }),
  );
  expect(evaluateExpression("hostvars['db1'].url", createScope({ name: "web1", hostvars }))).toBe(
    "http://db1",
  );
  expect(requestedHosts).not.toContain("web1");
});

test("an undefined variable is named, even through another variable", () => {
  const render = () => renderText("rm -r {{ dir }}", createScope({ dir: "/srv/{{ app }}" }));
  expect(render).toThrow(
    expect.objectContaining({ code: "undefined_variable", message: "'app' is undefined" }),
  );
});

test("a failure inside a loop does not affect the next template", () => {
  const template = "{% for n in list %}{{ 6 // n }}{% endfor %}";
  expect(() => renderText(template, createScope({ list: [1, 0] }))).toThrow("division by zero");
  expect(renderText(template, createScope({ list: [1, 2] }))).toBe("63");
});

test("omit removes a key or an item", () => {
  const value = { a: "{{ no | default(omit) }}", b: ["{{ omit }}", "{{ 1 }}"] };
  expect(renderValue(value, createScope({}))).toEqual({ b: [1] });
});

test("a file keeps its final newline, and its strings have escapes", () => {
  expect(renderFile("{{ [1, 2] | join('\\n') }}\r\n", createScope({}))).toBe("1\n2\n");
});

test("a condition must be true or false", () => {
  expect(evaluateCondition("answer | bool", createScope({ answer: "no" }))).toBe(false);
  expect(() => evaluateCondition("answer", createScope({ answer: "no" }))).toThrow(/gives a str/);
});

test("a vault value is decrypted only when it is read, and no error shows it", () => {
  const scope = createScope({
    token: new Secret(() => "sesame"),
    shut: new Secret(() => expect.unreachable()),
  });
  expect(() => renderText("{{ {}[token] }}", scope)).toThrow("has no attribute '********'");
  expect(renderText("{{ token | b64encode }}", scope)).toBe("c2VzYW1l");
  expect([...scope.decryptedSecrets]).toEqual(["sesame", "c2VzYW1l"]);
});

test("a value from an encrypted file is a template, and an inline vault value is not", () => {
  const open = () => "{{ user }}:pw";
  const scope = createScope({
    user: "ana",
    filed: new Secret(open),
    inline: new Secret(open, "$ANSIBLE_VAULT"),
  });
  expect(renderText("{{ filed }} {{ inline }}", scope)).toBe("ana:pw {{ user }}:pw");
  expect(scope.decryptedSecrets).toContain("ana:pw");
});

test("unknown plugins are found without rendering, in branches that would not run too", () => {
  const template = "{% if false %}{{ a | ipaddr | map('nope') }}{{ lookup('dig', b) is odder }}{% endif %}";
  expect(checkTemplate(template)).toEqual([]);
  expect(findTemplateReferences(template).plugins.map(({ kind, name }) => `${kind} ${name}`)).toEqual([
    "filter ipaddr",
    "filter nope",
    "lookup dig",
    "test odder",
  ]);
  expect(checkTemplate("{% for a in b %}")).toHaveLength(1);
  expect(findSyntaxError("a ==", "expression")).toBeDefined();
  expect(findSyntaxError("a is version('1', '>') and b | int", "expression")).toBeUndefined();
  expect(findTemplateReferences("{% for a in b %}{{ a.c | default(d) }}{% endfor %}").variables).toEqual([
    "b",
    "d",
  ]);
});

test("an expression that would exhaust a worker's memory is rejected", () => {
  expect(() => evaluateExpression("'x' * 10 ** 10", createScope({}))).toThrow(/ten million/);
  expect(() => evaluateExpression("range(10 ** 9)", createScope({}))).toThrow(/too many/);
});

test("a limit's error names the expression", () => {
  const render = () => renderText("a {{ range(2000) | product(range(2000)) | length }}", createScope({}));
  expect(render).toThrow('over a million, in "range(2000) | product(range(2000)) | length"');
});

test("a change to a variable lasts for its template and no longer, however long the list", () => {
  const scope = createScope({ hosts: Array.from({ length: 100 }, (_, index) => `web${index}`) });
  for (const _ of [1, 2]) {
    expect(renderText("{{ hosts | length }}", scope)).toBe("100");
    expect(renderText("{% do hosts.remove('web7') %}{{ hosts | length }}", scope)).toBe("99");
  }
});

test("loops may recurse, break and continue", () => {
  const tree = [{ name: "a", children: [{ name: "b" }] }, { name: "c" }];
  const body =
    "{{ loop.depth }}{{ n.name }}{% if n.children is defined %}({{ loop(n.children) }}){% endif %}";
  expect(renderText(`{% for n in tree recursive %}${body}{% endfor %}`, createScope({ tree }))).toBe(
    "1a(2b)1c",
  );
  const jumps = "{% if n == 1 %}{% continue %}{% elif n == 3 %}{% break %}{% endif %}{{ n }}";
  expect(renderText(`{% for n in range(9) %}${jumps}{% endfor %}`, createScope({}))).toBe("02");
});

test("a date that was stored as text is a date again where it is used as one", () => {
  const start = renderValue("{{ '2024-02-28 10:00:00' | to_datetime }}", createScope({}));
  const scope = createScope({ start, end: "2024-03-01" });
  expect(renderText("{{ start.year }} {{ end - start }} {{ end.split('-')[0] }}", scope)).toBe(
    "2024 1 day, 14:00:00 2024",
  );
});

test("a condition in braces may name an expression that a user wrote, and never one that a host printed", () => {
  const scope = createScope({ rule: "1 < 2", name: "a" }).with({
    variables: { hostOutput: "2 < 3" },
    templated: false,
  });
  expect(evaluateCondition("{{ rule }}", scope)).toBe(true);
  expect(evaluateCondition("'{{ name }}' in ['a']", scope)).toBe(true);
  expect(() => evaluateCondition("{{ hostOutput }}", scope)).toThrow(/gives a str/);
});

test("a value derived from a secret is masked, even after the secret was read or renamed", () => {
  const scope = createScope({ db: { token: new Secret(() => "sesame") } });
  renderText("{{ db.token }}{% set copy = db.token %}{{ copy | b64encode }}{{ db.token | upper }}", scope);
  expect([...scope.decryptedSecrets]).toEqual(["sesame", "c2VzYW1l", "SESAME"]);
});

// Generates seeded inventories and patterns, from the syntax on which two parsers are most likely to
// disagree.
import * as fc from "fast-check";

const splitWords = (text) => text.trim().split(/\s+/);

const GROUPS = splitWords("web db Web2 eu_west prod a z _x cache-1 v1.2 42");
/** Each entry, and one of the names that it makes. */
const HOSTS = Object.entries({
  web1: "web1",
  web10: "web10",
  "web[1:3]": "web2",
  "db[08:11:2].example.com": "db10.example.com",
  "n-[x:B]": "n-z",
  "r[0:1]s[a:b]:2200": "r1sa",
  "web1:2222": "web1",
  "10.0.0.[9:10]": "10.0.0.9",
  "[2001:db8::1]:22": "2001:db8::1",
  "2001:db8::[a:b]": "2001:db8::b",
  Cache_7: "Cache_7",
  zürich: "zürich",
  // Also a group. Listed only under `all`, it would make Ansible move that group into `ungrouped`.
  prod: "prod",
});
const NAMES = splitWords("a b c ansible_user ansible_port");
const INI_VALUES = splitWords(String.raw`
  1 -3 +4 007 00 0x1F 0o17 0b11 1_000 1.5 1. .5 1e3 1.2.3 True true False None none yes text 10.0.0.1 1,2 1+2
  "1" '"1"' "'x'" [1,2] [a] "['a',1]" "{'k':[None]}" {} () (1,) (1) a=b x#y "x#y" '' a\\b 'a\tb' {{x}} é
`);
const YAML_VALUES = splitWords(`
  1 -3 +4 007 08 0x1F 0o17 0b11 1_000 1.5 1. .5 -.5 1e3 1.0e+3 1:30 0:30 1:60 1:30.5 yes No ON oFF y n true TRUE
  ~ null Null None text "yes" '1' [1,on] [] {} 2020-01-02 2020-1-2 2020-01-02T03:04:05Z 10.0.0.1 "{{x}}" é a#b
`).concat("{k: {j: off}}", "!!str 1", '!unsafe "{{y}}"', "2020-01-02 3:04:05.25 -5", "");
const JSON_VALUES = [1, 1.5, "1", "yes", true, null, [1, "a"], { k: { j: 2 } }, "é", ""];

const generateSubset = (choices, maxLength, minLength = 0) =>
  fc.shuffledSubarray(choices, { minLength, maxLength });
const generateVariables = (values) =>
  fc.dictionary(fc.constantFrom(...NAMES), fc.constantFrom(...values), { maxKeys: 3, noNullPrototype: true });
const joinLines = (items) => `${items.flat(Number.POSITIVE_INFINITY).join("\n")}\n`;
const formatPairs = (vars, separator, indent = "") =>
  Object.entries(vars).map(([k, v]) => indent + k + separator + v);

const FORMATS = {
  ini: {
    values: INI_VALUES,
    write: (groups) =>
      joinLines(
        groups.map(({ name, hosts, children, vars }) => [
          `[${name}]`,
          // Without the comment, both readers would refuse `[::1]:22 a=[b]` as a bad section.
          hosts.map(({ entry, vars }) =>
            [entry, ...formatPairs(vars, "=")].join(" ").replace(/^\[.*\]$/, "$& #"),
          ),
          [`[${name}:children]`, children, `[${name}:vars]`, formatPairs(vars, " = ")],
        ]),
      ),
  },
  yml: {
    values: YAML_VALUES,
    write: (groups) =>
      joinLines(
        groups.map(({ name, hosts, children, vars }) => [
          [`"${name}":`, "  children:", children.map((child) => `    "${child}":`)],
          [
            "  hosts:",
            hosts.map(({ entry, vars }) => [`    "${entry}":`, formatPairs(vars, ": ", "      ")]),
          ],
          ["  vars:", formatPairs(vars, ": ", "    ")],
        ]),
      ),
  },
  json: {
    values: JSON_VALUES,
    write(groups) {
      const body = ({ hosts, children, vars }) => ({
        hosts: Object.fromEntries(hosts.map(({ entry, vars }) => [entry, vars])),
        children: Object.fromEntries(children.map((child) => [child, null])),
        vars,
      });
      return `{${groups.map((group) => `"${group.name}": ${JSON.stringify(body(group))}`)}}`;
    },
  },
  sh: {
    values: JSON_VALUES,
    write(groups) {
      const hostvars = Object.fromEntries(
        groups.flatMap(({ hosts }) => hosts.map((host) => [host.name, host.vars])),
      );
      const members = groups.map(
        ({ name, hosts, children, vars }) =>
          `"${name}": ${JSON.stringify({ hosts: hosts.map((host) => host.name), children, vars })}`,
      );
      return `#!/bin/sh\ncat <<'END'\n{${members}, "_meta": ${JSON.stringify({ hostvars })}}\nEND\n`;
    },
  },
};

function generateGroup(name, siblings, parents, values) {
  // Links only run forwards in GROUPS, so that no two sources make a cycle.
  const later = siblings.filter((other) => GROUPS.indexOf(other) > GROUPS.indexOf(name));
  const host = ([entry, name]) => generateVariables(values).map((vars) => ({ entry, name, vars }));
  const priority = fc.constantFrom({}, {}, { ansible_group_priority: 0 }, { ansible_group_priority: 5 });
  return fc.record({
    name: fc.constant(name),
    hosts: generateSubset(name === "all" ? HOSTS.slice(0, -1) : HOSTS, 3).chain((hosts) =>
      fc.tuple(...hosts.map(host)),
    ),
    children: parents.includes(name) ? generateSubset(later, Math.min(3, later.length)) : fc.constant([]),
    vars: fc.tuple(generateVariables(values), priority).map((parts) => Object.assign({}, ...parts)),
  });
}

function generateSource(parents) {
  const names = generateSubset([...GROUPS, "all", "ungrouped"], 8, 3);
  return fc
    .tuple(fc.constantFrom(...Object.keys(FORMATS)), names)
    .chain(([format, names]) =>
      fc
        .tuple(...names.map((name) => generateGroup(name, names, parents, FORMATS[format].values)))
        .map((groups) => ({ format, groups })),
    );
}

const varsFiles = fc.dictionary(
  fc
    .tuple(
      fc.constantFrom("", "0/", "1/"),
      fc.constantFrom(
        ...["all", "all", "ungrouped", ...GROUPS].map((name) => `group_vars/${name}`),
        ...HOSTS.map(([, name]) => `host_vars/${name}`),
      ),
      fc.constantFrom(".yml", ".yaml", "/main", "/10.yml", "/9/x.yaml", "/old.bak"),
    )
    .map((parts) => parts.join("")),
  generateVariables(YAML_VALUES).map((vars) => joinLines(formatPairs(vars, ": "))),
  { minKeys: 4, maxKeys: 14 },
);

function generatePatterns(groups, isOrdered) {
  const names = groups.flatMap(({ name, hosts }) => [name, ...hosts.map((host) => host.name)]);
  const known = fc.constantFrom("all", "ungrouped", ...names);
  const wildcard = fc.constantFrom(
    ...splitWords("* web* *1 ?eb? *.com [a-d]* [!w]* *_* x* ~web\\d$ ~(db|n-) ~.*[0-9]$ ~eb"),
  );
  const slice = fc.tuple(
    fc.constantFrom("all", "*", "web*", groups[0].name),
    fc.constantFrom("[1:2]", "[2:]", "[0:1]"),
  );
  const term = fc.oneof(known, known, wildcard, ...(isOrdered ? [slice.map((parts) => parts.join(""))] : []));
  const signed = fc.tuple(fc.constantFrom("", "", "", "!", "&"), term).map((parts) => parts.join(""));
  const pattern = fc
    .tuple(fc.array(signed, { minLength: 1, maxLength: 4 }), fc.constantFrom(",", ", ", ":"))
    .map(([terms, separator]) =>
      // Only a comma can follow an IPv6 address or a range of characters, or come before "42", which is also a port.
      terms.some((term) => /::|42|~/.test(term)) ? `${terms.join(",")},` : terms.join(separator),
    );
  return fc.record({ pattern, limit: fc.option(pattern, { freq: 2, nil: undefined }) });
}

/** `isOrdered` is false where Ansible's own order varies: when more than one group has children. */
export function generateInventories(patternCount) {
  return fc.oneof(generateSubset(GROUPS.slice(0, 5), 1, 1), fc.constant(GROUPS)).chain((parents) =>
    fc
      .tuple(fc.array(generateSource(parents), { minLength: 1, maxLength: 2 }), varsFiles)
      .chain(([sources, vars]) => {
        const isOrdered = parents.length === 1;
        const files = sources.map(({ format, groups }, index) => [
          `${index}/hosts.${format}`,
          FORMATS[format].write(groups),
        ]);
        const query = generatePatterns(
          sources.flatMap(({ groups }) => groups),
          isOrdered,
        );
        return fc.array(query, { minLength: patternCount, maxLength: patternCount }).map((queries) => ({
          files: { ...Object.fromEntries(files), ...vars },
          sources: files.map(([name]) => name),
          queries,
          isOrdered,
        }));
      }),
  );
}

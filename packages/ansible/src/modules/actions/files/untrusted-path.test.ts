import { expect, test } from "vitest";
import { LazyMap, Scope } from "#jinja/environment/scope";
import { rejectUntrustedPath } from "./untrusted-path.ts";

function checkDestination(path: string, hostValue: string) {
  const hostLayer = {
    variables: { ansible_hostname: hostValue, found: { stdout: hostValue }, item: hostValue },
    templated: false,
  };
  const playLayer = {
    variables: { out: "/srv/../backups", named: "{{ ansible_hostname }}" },
    templated: true,
  };
  const hostvars = new LazyMap(
    () => ["db"],
    () => new Scope([hostLayer]),
  );
  rejectUntrustedPath(
    "dest",
    path,
    new Scope([playLayer, hostLayer, { variables: { hostvars }, templated: false }]),
  );
}

test.for([
  ["got/{{ ansible_hostname }}", "../../.ssh"],
  ["{{ ansible_hostname }}.txt", "/etc/cron.d/x"],
  ["{{ ansible_hostname }}/keys", ""],
  ["{{ found.stdout }}", "~/.profile"],
  ["{{ out }}/{{ named }}", "../x"],
  ["got/{{ item }}", "a/../../b"],
  ["got/{{ hostvars.db.found.stdout }}", ".."],
])("%s is rejected when a host returns %j", ([path, hostValue]) => {
  expect(() => checkDestination(path, hostValue)).toThrow("another directory");
});

test.for([
  ["../got/{{ ansible_hostname }}/", "web1"],
  ["{{ out }}/{{ found.stdout }}", "/var/log/a..b"],
  ["got/{{ item | basename }}", "../x"],
  ["{{ item }}", "/srv/chosen"],
])("%s is allowed when a host returns %j", ([path, hostValue]) => {
  expect(() => checkDestination(path, hostValue)).not.toThrow();
});

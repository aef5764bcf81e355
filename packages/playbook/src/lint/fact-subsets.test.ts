import { expect, test } from "vitest";
import { selectFactSubsets } from "./fact-subsets.ts";

test.for([
  [
    ["ansible_os_family", "distribution_version", "ansible_check_mode", "ansible_python_interpreter"],
    ["!all"],
  ],
  [
    ["ansible_memtotal_mb", "ansible_virtualization_type"],
    ["!all", "hardware", "virtual"],
  ],
  [
    ["ansible_default_ipv4", "ansible_enp3s0"],
    ["!all", "network"],
  ],
  [["ansible_hostname", "ansible_facts"], ["all"]],
])("a play that reads %j gathers %j", ([names, subsets]) => {
  expect(selectFactSubsets(names)).toEqual(subsets);
});

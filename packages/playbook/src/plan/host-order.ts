import { hash } from "node:crypto";

export const HOST_ORDERS = ["inventory", "reverse_inventory", "sorted", "reverse_sorted", "shuffle"] as const;

export type HostOrder = (typeof HOST_ORDERS)[number];

/** `hosts` are in the inventory's order. Equal seeds give the same shuffle, so that all workers agree on it. */
export function sortHosts(order: HostOrder, hosts: readonly string[], seed: string): string[] {
  if (order === "shuffle") {
    const keyed = hosts.map((host) => `${hash("sha256", seed + host)} ${host}`);
    return keyed.sort().map((entry) => entry.slice(entry.indexOf(" ") + 1));
  }
  const forward = order.endsWith("sorted") ? hosts.toSorted() : [...hosts];
  return order.startsWith("reverse") ? forward.reverse() : forward;
}

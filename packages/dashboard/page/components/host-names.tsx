import type { VNode } from "preact";
import { compressHostRanges } from "#core/host-list/compress";
import { Output } from "../text/output.tsx";

export function HostNames({ label = "Hosts", names }: { label?: string; names: string[] }): VNode {
  return <Output label={label}>{compressHostRanges(names)}</Output>;
}

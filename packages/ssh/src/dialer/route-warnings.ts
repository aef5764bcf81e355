import type { Endpoint } from "../endpoint/endpoint.ts";

/**
 * Returns warnings about a route for the operator. `opensshReasons` are the features for which OpenSSH was
 * selected.
 */
export function listRouteWarnings({ settings }: Endpoint, opensshReasons: readonly string[]): string[] {
  const notes: string[] = [];
  if (opensshReasons.length > 0) {
    notes.push(
      `Connecting with the system's OpenSSH, because ssh2 does not support ${opensshReasons.join(" or ")}.`,
    );
  }
  if ((settings.getString("remotecommand") ?? "none") !== "none") {
    notes.push(
      "RemoteCommand is not used: jobs run under /bin/sh as the user who logs in. Use -b to change user.",
    );
  }
  if (["localforward", "remoteforward", "dynamicforward"].some((keyword) => settings.get(keyword))) {
    notes.push("The port forwardings in the SSH settings are not set up: a job outlives its connection.");
  }
  return notes;
}

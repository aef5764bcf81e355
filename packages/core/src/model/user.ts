export const roles = ["viewer", "operator", "admin"] as const;
export type Role = (typeof roles)[number];

/** A user of the dashboard or its API. */
export interface User {
  name: string;
  role: Role;
  groups: string[];
}

/**
 * The name prefix of a client that uses one of the server's two shared tokens. The client's address follows
 * it.
 */
export const SHARED_TOKEN_USER = "api@";

/** Whether the user is an admin, or an operator whose name or group is in `allowed`. */
export function isAllowed({ name, role, groups }: User, allowed: readonly string[] = []): boolean {
  return (
    role === "admin" ||
    (role === "operator" && [name, ...groups].some((principal) => allowed.includes(principal)))
  );
}

/** All clients of a shared token count as one user, whatever their address. */
export function isSameUser(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase() || [a, b].every((name) => name.startsWith(SHARED_TOKEN_USER));
}

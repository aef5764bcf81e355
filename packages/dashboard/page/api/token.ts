const KEY = "hostwave.token";
const THIRTY_DAYS = 30 * 86_400;

/** Reaches this origin's other tabs. The queue board's script listens on it too. */
export const signOutChannel = new BroadcastChannel("hostwave.sign-out");
signOutChannel.addEventListener("message", () => sessionStorage.removeItem(KEY));

/**
 * Stores the token from the URL fragment to which sign-in redirects. The cookie is read-only, because
 * browsers send it to every port of a host, whereas web storage is per origin. A viewer's token is stored per
 * tab, so that opening a read-only link does not downgrade other tabs.
 */
export function storeTokenFromUrl(): void {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const token = fragment.get("token");
  if (token === null) return;
  if (fragment.get("role") === "viewer") {
    sessionStorage.setItem(KEY, token);
    if (localStorage.getItem(KEY) === null) localStorage.setItem(KEY, token);
  } else {
    sessionStorage.removeItem(KEY);
    localStorage.setItem(KEY, token);
  }
  history.replaceState(null, "", fragment.get("next") ?? location.pathname + location.search);
}

/** Signing out in any tab clears localStorage, which also disables the per-tab tokens. */
export function getAuthorizationHeaders(): Record<string, string> {
  const shared = localStorage.getItem(KEY);
  return shared === null ? {} : { authorization: `Bearer ${sessionStorage.getItem(KEY) ?? shared}` };
}

/** Signs this browser out immediately, then notifies the server. Returns whether that request succeeded. */
export async function signOut(): Promise<boolean> {
  const headers = getAuthorizationHeaders();
  localStorage.removeItem(KEY);
  sessionStorage.removeItem(KEY);
  // A script cannot remove the HttpOnly session cookie, but the server ignores it while this cookie is set.
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API is missing over plain HTTP
  document.cookie = `hostwave${location.port}-signed-out=1; path=/; max-age=${THIRTY_DAYS}; samesite=lax`;
  signOutChannel.postMessage(null);
  const pendingResponse = fetch("/sign-out", { method: "POST", headers, signal: AbortSignal.timeout(4000) });
  return pendingResponse.then(
    ({ ok }) => ok,
    () => false,
  );
}

/** Nothing loads from another origin, and no inline script runs. `changes` replace whole directives. */
export function buildContentSecurityPolicy(changes: Record<string, string> = {}): string {
  const directives = {
    "default-src": "'none'",
    "script-src": "'self'",
    "style-src": "'self'",
    "img-src": "'self'",
    "connect-src": "'self'",
    "form-action": "'self'",
    "base-uri": "'none'",
    "frame-ancestors": "'none'",
    ...changes,
  };
  return Object.entries(directives)
    .map((directive) => directive.join(" "))
    .join("; ");
}

export const securityHeaders = {
  "content-security-policy": buildContentSecurityPolicy(),
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
  "cache-control": "no-store",
};

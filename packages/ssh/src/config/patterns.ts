export type Matcher = (text: string) => boolean;

/**
 * Compiles an OpenSSH pattern list, with `*` and `?` wildcards. A matching `!pattern` overrides all other
 * matches.
 */
export function compilePatternList(patterns: readonly string[]): Matcher {
  const included = patterns.filter((pattern) => !pattern.startsWith("!"));
  const excluded = patterns.filter((pattern) => pattern.startsWith("!")).map((pattern) => pattern.slice(1));
  return (text) =>
    included.some((pattern) => matchesPattern(pattern, text)) &&
    !excluded.some((pattern) => matchesPattern(pattern, text));
}

export function isLiteral(pattern: string): boolean {
  return !/[*?!]/.test(pattern);
}

/** Avoids a regular expression, which could backtrack exponentially on a pattern with many `*`. */
export function matchesPattern(pattern: string, text: string): boolean {
  let patternIndex = 0;
  let starIndex = -1;
  let starMatchedTo = 0;
  for (let index = 0; index < text.length;) {
    if (pattern[patternIndex] === "*") {
      starIndex = patternIndex++;
      starMatchedTo = index;
    } else if (pattern[patternIndex] === "?" || pattern[patternIndex] === text[index]) {
      patternIndex++;
      index++;
    } else if (starIndex >= 0) {
      patternIndex = starIndex + 1;
      index = ++starMatchedTo;
    } else return false;
  }
  while (pattern[patternIndex] === "*") patternIndex++;
  return patternIndex === pattern.length;
}

// biome-ignore-all lint/suspicious/noControlCharactersInRegex: finding them is this file's job.

/** Colours are dropped rather than shown, since they hide nothing and would only clutter. */
const COLOUR = /\x1b\[[\d;]*m/g;
/** C0 but for tab and newline, DEL, C1, and the marks that reorder or break a line. */
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;
/** Those of them that `JSON.stringify` leaves as they are. */
const CONTROL_IN_JSON = /[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

/**
 * Removes colour codes and escapes other control characters, such as `\x1b`, so that a terminal cannot interpret
 * them.
 */
export function sanitizeText(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(COLOUR, "").replace(CONTROL, escapeCharacter);
}

export function sanitizeLine(text: string): string {
  return sanitizeText(text).replaceAll("\n", "\\n");
}

/** Serializes `value` losslessly as JSON that contains no terminal control characters. */
export function toSafeJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(
    CONTROL_IN_JSON,
    (character) => `\\u${formatHex(character, 4)}`,
  );
}

function escapeCharacter(character: string): string {
  if (character === "\r") return "\\r";
  return character > "\xff" ? `\\u${formatHex(character, 4)}` : `\\x${formatHex(character, 2)}`;
}

function formatHex(character: string, width: number): string {
  return character.charCodeAt(0).toString(16).padStart(width, "0");
}

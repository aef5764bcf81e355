import { styleText } from "node:util";

const STYLES = ["blue", "bold", "cyan", "dim", "green", "magenta", "red", "yellow"] as const;

export type Colours = Record<(typeof STYLES)[number], (text: string) => string>;

export function createColours(isEnabled: boolean): Colours {
  const entries = STYLES.map((style) => [
    style,
    (text: string): string => (isEnabled ? styleText(style, text, { validateStream: false }) : text),
  ]);
  return Object.fromEntries(entries);
}

export function isTerminal(stream: { isTTY?: boolean }): boolean {
  return stream.isTTY === true && process.env.TERM !== "dumb";
}

export function getColours(stream: { isTTY?: boolean }): Colours {
  const { NO_COLOR, ANSIBLE_NOCOLOR, ANSIBLE_FORCE_COLOR } = process.env;
  const isDisabled = Boolean(NO_COLOR) || isOn(ANSIBLE_NOCOLOR);
  return createColours(!isDisabled && (isTerminal(stream) || isOn(ANSIBLE_FORCE_COLOR)));
}

function isOn(setting = ""): boolean {
  return /^(1|true|yes|on)$/i.test(setting);
}

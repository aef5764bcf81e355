import { createSettingError } from "../connect-errors.ts";
import { createDirective, type Directive, parseDirective } from "./directive.ts";

export interface SshArguments {
  readonly directives: readonly Directive[];
  /** From `-F`. */
  readonly configFile: string | undefined;
}

const location = "SSH arguments";

const keywordByFlag: Record<string, string> = {
  B: "BindInterface",
  b: "BindAddress",
  c: "Ciphers",
  I: "PKCS11Provider",
  i: "IdentityFile",
  J: "ProxyJump",
  l: "User",
  m: "MACs",
  P: "Tag",
  p: "Port",
  S: "ControlPath",
  D: "DynamicForward",
  L: "LocalForward",
  R: "RemoteForward",
};

const directiveBySwitch: Record<string, string> = {
  4: "AddressFamily inet",
  6: "AddressFamily inet6",
  A: "ForwardAgent yes",
  a: "ForwardAgent no",
  C: "Compression yes",
  K: "GSSAPIAuthentication yes",
  k: "GSSAPIDelegateCredentials no",
};

/** Terminal, X11, verbosity and multiplexing flags have no effect on a detached job. */
const ignoredSwitches = "2MqTtvXxYy";

/** Converts `ssh` command-line arguments to the equivalent config directives. */
export function parseSshArguments(words: readonly string[]): SshArguments {
  const directives: Directive[] = [];
  let configFile: string | undefined;
  const rest = [...words];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [, flag, attached] = /^-(\w)(.*)$/s.exec(word) ?? [];
    if (flag === undefined)
      throw createSettingError(location, "an argument is not an option. Quote a value that contains spaces.");
    const line = directiveBySwitch[flag];
    if (line || ignoredSwitches.includes(flag)) {
      if (line) directives.push(parseDirective(line, location));
      if (attached) rest.unshift(`-${attached}`);
      continue;
    }
    const keyword = keywordByFlag[flag];
    if (!keyword && flag !== "o" && flag !== "F")
      throw createSettingError(location, `-${flag} is not supported. Remove it.`);
    const value = attached || rest.shift();
    if (!value) throw createSettingError(location, `-${flag} needs a value.`);
    if (flag === "F") configFile = value;
    else
      directives.push(keyword ? createDirective(keyword, value, location) : parseDirective(value, location));
  }
  const block = directives.find(({ keyword }) => ["host", "match", "include"].includes(keyword));
  if (block) throw createSettingError(location, `${block.name} only works in a config file.`);
  return { directives, configFile };
}

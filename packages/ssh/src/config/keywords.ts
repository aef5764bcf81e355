import type { Setting } from "./settings.ts";

const parseKeywordSet = (text: string): Set<string> => new Set(text.trim().toLowerCase().split(/\s+/));

/** Keywords that the ssh2 transport implements. */
const supportedKeywords = parseKeywordSet(`
  AddressFamily BindAddress Ciphers ConnectTimeout ForwardAgent GlobalKnownHostsFile HostKeyAlgorithms
  HostKeyAlias HostName IdentitiesOnly IdentityAgent IdentityFile KbdInteractiveAuthentication KexAlgorithms
  MACs PasswordAuthentication Port PreferredAuthentications ProxyCommand ProxyJump PubkeyAuthentication
  SendEnv ServerAliveCountMax ServerAliveInterval SetEnv StrictHostKeyChecking Tag User UserKnownHostsFile
`);

/**
 * Keywords that affect neither the destination nor the user, or only tune a feature that another keyword
 * enables.
 */
const ignoredKeywords = parseKeywordSet(`
  AddKeysToAgent BatchMode CanonicalDomains CanonicalizeFallbackLocal CanonicalizeMaxDots
  CanonicalizePermittedCNAMEs CASignatureAlgorithms ChannelTimeout CheckHostIP Cipher ClearAllForwardings
  Compression CompressionLevel ConnectionAttempts ControlMaster ControlPath ControlPersist DynamicForward
  EnableEscapeCommandline EnableSSHKeysign EscapeChar ExitOnForwardFailure FingerprintHash
  ForkAfterAuthentication ForwardX11 ForwardX11Timeout ForwardX11Trusted GatewayPorts GSSAPIClientIdentity
  GSSAPIDelegateCredentials GSSAPIKexAlgorithms GSSAPIRenewalForcesRekey GSSAPIServerIdentity GSSAPITrustDns
  HashKnownHosts HostbasedAcceptedAlgorithms IgnoreUnknown IPQoS KbdInteractiveDevices LocalCommand
  LocalForward LogLevel LogVerbose NumberOfPasswordPrompts ObscureKeystrokeTiming PermitLocalCommand
  PermitRemoteOpen Protocol RekeyLimit RemoteCommand RemoteForward RequestTTY
  RhostsRSAAuthentication RSAAuthentication SecurityKeyProvider SessionType StdinNull
  StreamLocalBindMask StreamLocalBindUnlink SyslogFacility TCPKeepAlive Tunnel TunnelDevice UpdateHostKeys
  UseKeychain UsePrivilegedPort UseRoaming VisualHostKey WarnWeakCrypto XAuthLocation
`);

/** Keywords that require the OpenSSH transport when they are enabled. */
const opensshOnlyKeywords = parseKeywordSet(`
  BindInterface CanonicalizeHostname CertificateFile GSSAPIAuthentication GSSAPIKeyExchange
  HostbasedAuthentication KnownHostsCommand NoHostAuthenticationForLocalhost PKCS11Provider ProxyUseFdpass
  PubkeyAcceptedAlgorithms RequiredRSASize RevokedHostKeys VerifyHostKeyDNS
`);

/** Debian and Red Hat set these in the system config, so their presence there does not show that a user needs them. */
const DISTRIBUTION_DEFAULT = /^(gssapi|pubkeyacceptedalgorithms|requiredrsasize)/;

/** Keywords that make `ssh` start a program or load a library. */
const executingKeywords = parseKeywordSet(`
  KnownHostsCommand LocalCommand PKCS11Provider ProxyCommand SecurityKeyProvider XAuthLocation
`);

function isDisabled({ args }: Pick<Setting, "args">): boolean {
  return args.length === 1 && /^(no|none|false)$/i.test(args[0]);
}

export function isKnownKeyword(keyword: string): boolean {
  return supportedKeywords.has(keyword) || ignoredKeywords.has(keyword) || opensshOnlyKeywords.has(keyword);
}

/** An unknown keyword might affect the connection, so it also requires OpenSSH. */
export function requiresOpenssh(setting: Setting): boolean {
  const { keyword, source } = setting;
  if (!opensshOnlyKeywords.has(keyword)) return !isKnownKeyword(keyword);
  // A list that begins with "+" only adds algorithms, so ignoring it weakens nothing.
  if (keyword === "pubkeyacceptedalgorithms" && setting.text.startsWith("+")) return false;
  return !isDisabled(setting) && !(source === "system" && DISTRIBUTION_DEFAULT.test(keyword));
}

export function canExecuteLocally({
  keyword,
  text,
  args,
}: Pick<Setting, "keyword" | "text" | "args">): boolean {
  // With a path, ForwardAgent exposes any socket on the worker to the host, such as Docker's.
  if (keyword === "forwardagent") return !/^(yes|no|true|false)$/i.test(args[0]);
  return executingKeywords.has(keyword) && text !== "none";
}

/**
 * The host settings that kill jobs when the SSH connection that launched them closes, if the jobs cannot
 * escape them.
 */
export interface LogoutRisks {
  /** The value of logind's `KillUserProcesses`. Undefined if it is not reported. */
  killUserProcesses: boolean | undefined;
  /** The per-connection systemd unit of sshd, if there is one and its logins get no logind session. */
  connectionUnit?: string;
}

const LINGER = 'Run "loginctl enable-linger" for the user, or use --become as root';

export function describeLogoutRisk(risks: LogoutRisks): { cause: string; fix: string } | undefined {
  const effect = "so jobs are killed when a worker's connection closes";
  if (risks.connectionUnit) {
    return {
      cause: `sshd runs as the systemd unit ${risks.connectionUnit}, one for each connection and without pam_systemd, ${effect}`,
      fix: `${LINGER}. Or enable pam_systemd (UsePAM yes), or give that unit KillMode=process.`,
    };
  }
  if (!risks.killUserProcesses) return undefined;
  return {
    cause: `logind has KillUserProcesses=yes, ${effect}`,
    fix: `${LINGER}. Or set KillUserProcesses=no, or list the user in KillExcludeUsers=, in /etc/systemd/logind.conf.`,
  };
}

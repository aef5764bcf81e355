import { quoteWord, stripComments } from "#core/text/shell";
import claim from "#remote/job/claim.sh?raw";
import clock from "#remote/job/clock.sh?raw";
import copier from "#remote/job/copier.sh?raw";
import leader from "#remote/job/leader.sh?raw";
import log from "#remote/job/log.sh?raw";
import notify from "#remote/job/notify.sh?raw";
import orphans from "#remote/job/orphans.sh?raw";
import processes from "#remote/job/process.sh?raw";
import spawn from "#remote/job/spawn.sh?raw";
import stop from "#remote/job/stop.sh?raw";
import supervisor from "#remote/job/supervisor.sh?raw";
import account from "#remote/session/account.sh?raw";
import cache from "#remote/session/cache.sh?raw";
import detach from "#remote/session/detach.sh?raw";
import diagnostics from "#remote/session/diagnostics.sh?raw";
import directory from "#remote/session/directory.sh?raw";
import drain from "#remote/session/drain.sh?raw";
import launch from "#remote/session/launch.sh?raw";
import logout from "#remote/session/logout.sh?raw";
import output from "#remote/session/output.sh?raw";
import retention from "#remote/session/retention.sh?raw";
import session from "#remote/session/session.sh?raw";
import status from "#remote/session/status.sh?raw";

/** Defines all functions in `remote/`. The code that jobs need is also stored in variables, to pass to new shells. */
export const LIBRARY = [
  `hw_leader_code=${quoteWord(stripComments(processes, log, leader))}`,
  `hw_code=$hw_leader_code${quoteWord(stripComments(clock, spawn, claim, copier, notify, supervisor, stop, orphans))}`,
  'eval "$hw_code"',
  stripComments(session, directory, detach, logout, status, drain, output),
  stripComments(launch, cache, retention, diagnostics, account),
].join("\n");

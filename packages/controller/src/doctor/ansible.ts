import { findAnsible } from "#ansible/installation/installation";
import { HostwaveError } from "#core/errors";
import { createDiagnosticFactory, type Diagnostic } from "./diagnostic.ts";

const { ok, problem } = createDiagnosticFactory("ansible");

/** A missing Ansible is not an error, since commands, scripts and the built-in modules do not need it. */
export async function checkAnsible(): Promise<Diagnostic> {
  try {
    const ansible = await findAnsible();
    if (!ansible)
      return ok("none is here, so only hostwave's own modules can run; install it for the others");
    const { version, program, oldestHostPython } = ansible;
    return ok(
      `ansible-core ${version} at ${program}; its modules need Python ${oldestHostPython} or later on hosts`,
    );
  } catch (error) {
    if (!(error instanceof HostwaveError)) throw error;
    return problem(error.message, 'Check that "ansible --version" works, and what HOSTWAVE_ANSIBLE names.');
  }
}

import { debugPod, failedAttempt, failedContainer } from "../../client/debug-pods.js";
import { UserError } from "../../client/errors.js";
import { type LogChoice, podsByAttempt } from "../../client/log-sources.js";
import { withOriginals } from "../../errand/run/approval/inputs.js";
import { readRun } from "../../errand/run/status.js";
import { existingClaim, withTarget } from "../debug/target.js";
import { exitCodeOf, inTemporaryPod, type PodFlags } from "../debug/temporary-pod.js";
import { say } from "../terminal/print.js";

interface DebugFlags extends PodFlags, LogChoice {
  readonly container?: string;
}

const SHELL = ["sh", "-c", "command -v bash >/dev/null && exec bash; exec sh"];

/** Gives the exit code of the shell or the command. */
export function debug(text: string, command: readonly string[], flags: DebugFlags): Promise<number> {
  return withTarget(text, flags, async (target) => {
    const { object, run, detail, pods } = target;
    const attempt = failedAttempt(detail, flags);
    if (attempt.run !== undefined) {
      say(`Step ${attempt.step} is run ${attempt.run}`);
      const anyAttempt = { step: undefined, index: undefined, attempt: undefined };
      return debug(`errandrun/${attempt.run}`, command, { ...flags, ...anyAttempt });
    }
    const pod = podsByAttempt(pods).get(attempt.name)?.at(-1);
    const claim = await existingClaim(target);
    if (!pod) {
      const cure = claim ? `"errand cp ${run.name}:PATH DEST" still reaches its workspace` : "Run it again";
      throw new UserError(`the pod of attempt ${attempt.name} is gone, so it cannot be copied. ${cure}`);
    }
    const source = { ...pod, spec: withOriginals(pod.spec, object, readRun(object)) };
    const container = failedContainer(source, flags.container);
    const secrets = Object.keys(object.spec.sealedParameters ?? {});
    const without = secrets.length > 0 ? `, without ${secrets.join(", ")}` : "";
    say(`Copying container ${container.name} of pod ${pod.metadata.name}${without}. The copy holds no lock`);
    const terminal = process.stdin.isTTY && process.stdout.isTTY ? ["--tty"] : [];
    return inTemporaryPod(
      target,
      flags,
      (options) => debugPod(object, source, container, options),
      (exec) => exitCodeOf(exec(command.length > 0 ? command : SHELL, "inherit", ["--stdin", ...terminal])),
    );
  });
}

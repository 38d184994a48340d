/** The lines of `sh` that stay a script container's first process, so that its exit code can be trusted. */

export const TERMINATION_LOG = "/dev/termination-log";

/** Defines `fail`, which ends the container with a message for the run's status. */
export const FAIL = `fail() { printf '%s\\n' "$1" | tee ${TERMINATION_LOG} >&2; exit 1; }`;

/** An image may name its own stop signal: PostgreSQL's is INT, nginx's QUIT, HAProxy's USR1 and httpd's WINCH. */
const STOP_SIGNALS = "HUP INT QUIT TERM USR1 WINCH";

/**
 * Sends SIGTERM to the launcher's descendants, waits for them, and exits with a failure.
 *
 * A process group would miss the command of a `timeout`, and `kill -1` hits strangers where there is no PID namespace.
 * Each generation is paused before the next is looked up, so that none can fork unseen. They all get the rest of the
 * grace period to clean up, since the end of the first process kills the others.
 */
const STOP = `stop() {
  trap '' ${STOP_SIGNALS}
  script=$! all= parents=$$
  while [ "$parents" ]; do
    children=
    for stat in /proc/[0-9]*/stat; do
      read -r line <"$stat" || continue
      set -- \${line%% *} \${line##*) }
      case " $parents " in *" $3 "*) kill -s STOP "$1"; children="$children $1" ;; esac
    done
    all=$all$children parents=$children
  done
  kill -s TERM $all
  kill -s CONT $all
  wait $script
  code=$?
  for pid in $all; do
    while read -r line <"/proc/$pid/stat" && set -- \${line##*) } && [ "$1" != Z ]; do sleep 0.1; done
  done
  exit $((code ? code : 143))
} 2>/dev/null`;

const NO_PIPEFAIL =
  "The script was not run: the image has no bash, and its sh has no pipefail, so a failure in a pipeline would go " +
  "unseen. Use another image, or set script.strict: false";

const BROKEN_PIPE =
  "a command wrote to a pipe that its reader had closed, as head and grep -q do (SIGPIPE). " +
  "If that is meant, write { COMMAND || [ $? = 141 ]; } | head";

/** Leaves a shell that has `pipefail` in `$ERRAND_SHELL`. Debian 12's `sh` ends at the very word, hence the subshell. */
export const CHOOSE_STRICT_SHELL = `if (set -o pipefail) 2>/dev/null; then ERRAND_SHELL=sh
elif command -v bash >/dev/null; then ERRAND_SHELL=bash
else fail '${NO_PIPEFAIL}'; fi`;

/** Options, and no added line, so that errors name the script's own line numbers. */
export const STRICT_SHELL = '"$ERRAND_SHELL" -e -o pipefail';

const EXPLAIN_BROKEN_PIPE = `[ $code != 141 ] || [ -s ${TERMINATION_LOG} ] || echo '${BROKEN_PIPE}' >${TERMINATION_LOG}`;

/**
 * Runs `lines` in the background, because a shell handles a signal only while it waits. No variable is set before
 * they start, so the script's own are as it was given them. A shell starts such a job with INT and QUIT ignored,
 * which only bash can undo.
 */
export function supervised(lines: string, strict: boolean): string {
  return [
    STOP,
    `trap stop ${STOP_SIGNALS}`,
    `(\ntrap - INT QUIT\n${lines}\n) &`,
    "wait $! 2>/dev/null",
    "code=$?",
    ...(strict ? [EXPLAIN_BROKEN_PIPE] : []),
    "exit $code",
  ].join("\n");
}

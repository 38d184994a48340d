/** The lines of `sh` that stay a script container's first process, so that its exit code can be trusted. */

export const TERMINATION_LOG = "/dev/termination-log";

/** Where the launcher and a collector beside it leave files for each other. */
export const LAUNCHER_FOLDER = "/errand/launcher";
export const LAUNCHER_FILES = {
  /** By the launcher, before it looks for `ready`. */
  started: "started",
  /** By the collector, once the output folders exist. */
  ready: "ready",
  /** By the launcher, once no process of the script's is left. */
  ended: "ended",
} as const;

export interface LauncherOptions {
  /** A shell script ends at its first failure, and any script fails if it leaves a job running. */
  readonly strict: boolean;
  /** A collector runs beside it, as an ordinary container. */
  readonly hasCollector?: boolean;
}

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
  code=$((code ? code : 143))
  finish
} 2>/dev/null`;

/**
 * Sets `left` to the processes that have outlived the script, and `job` to the name of one whose work would be cut
 * short. That is neither a daemon, which has left the session, nor a `sleep` that nothing waits for.
 *
 * A container has a session of its own, led by the launcher or by an init that started it. In any other session the
 * processes may be strangers', and none is named.
 */
const FIND_LEFTOVERS = `find_leftovers() {
  left= job=
  read -r line </proc/$$/stat && set -- \${line##*) } && session=$4 || return
  [ "$session" = $$ ] || [ "$session $PPID" = "1 1" ] || return
  for process in /proc/[0-9]*; do
    [ "\${process#/proc/}" -gt "$script" ] && read -r line <"$process/stat" || continue
    set -- \${line%% *} \${line##*) }
    [ "$2" != Z ] || continue
    [ "$5" = "$session" ] || [ "$3" = "$session" ] || continue
    left="$left $1" name=\${line#*\\(}
    name=\${name%\\) *}
    [ "$5" != "$session" ] || [ "$name" = sleep ] || job=$name
  done
} 2>/dev/null`;

/** How long a job may take to end after the script, as one that was just killed or reads the script's output does. */
const JOB_GRACE_SECONDS = 5;

const JOB_LEFT =
  "the script ended while its background job $job was still running, so that work was cut short. " +
  "Wait for the job, or kill it, before the script ends";

const FAIL_IF_JOB_LEFT = `tries=0
while [ $code = 0 ] && { find_leftovers; [ "$job" ]; }; do
  if [ $((tries += 1)) -le ${JOB_GRACE_SECONDS * 10} ]; then sleep 0.1; continue; fi
  code=1 line="${JOB_LEFT}"
  printf '%s\\n' "$line" >&2
  printf '%s\\n' "$line" >${TERMINATION_LOG}
done`;

/** The end of the container would kill what is left too, but only after the collector has begun to read. */
const MARK_END = `  tries=0
  while find_leftovers; [ "$left" ] && [ $((tries += 1)) -le 500 ]; do kill -s KILL $left 2>/dev/null; sleep 0.01; done
  : >${LAUNCHER_FOLDER}/${LAUNCHER_FILES.ended}`;

/** The script's work may not be repeatable, so it starts only once its outputs can be collected. */
const AWAIT_COLLECTOR = `ERRAND_TRIES=0
until [ -e ${LAUNCHER_FOLDER}/${LAUNCHER_FILES.ready} ]; do
  if [ $((ERRAND_TRIES += 1)) -le 300 ]; then sleep 0.01; else sleep 0.5; fi
done`;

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
export function supervised(lines: string, { strict, hasCollector }: LauncherOptions, isShell: boolean): string {
  const only = (wanted: boolean | undefined, line: string): string[] => (wanted ? [line] : []);
  return [
    FIND_LEFTOVERS,
    ...["finish() {", ...only(hasCollector, MARK_END), "  exit $code", "}"],
    STOP,
    `trap stop ${STOP_SIGNALS}`,
    ...only(hasCollector, `: >${LAUNCHER_FOLDER}/${LAUNCHER_FILES.started}`),
    ...["(", "trap - INT QUIT", ...only(hasCollector, AWAIT_COLLECTOR), lines, ") &"],
    "wait $! 2>/dev/null",
    "code=$? script=$!",
    ...only(strict && isShell, EXPLAIN_BROKEN_PIPE),
    ...only(strict, FAIL_IF_JOB_LEFT),
    "finish",
  ].join("\n");
}

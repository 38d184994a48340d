/**
 * Keptn's Python runner pipes curl into Python and ignores how curl ends, so a failed or redirected download runs an
 * empty script and succeeds. This wrapper mends that one call, and leaves the image's entry point and variables alone.
 */

/** Ahead of `/usr/bin` on the runner's PATH, and hides nothing in the image. */
export const CURL_WRAPPER_PATH = "/usr/local/sbin/curl";

/** Python parses all its input before it runs any, so a last line that cannot be parsed also stops half a script. */
export const CURL_WRAPPER = String.raw`#!/bin/sh
curl=/usr/bin/curl
IFS=:
for folder in $PATH; do
  if [ -x "$folder/curl" ] && ! [ "$folder/curl" -ef "$0" ]; then curl=$folder/curl; break; fi
done
for url; do :; done
[ "$url" = "$SCRIPT" ] || exec "$curl" "$@"
{ problem=$("$curl" --fail --location --silent --show-error --max-time 300 "$@" 2>&1 >&3); } 3>&1 && exit
printf '\n) the script could not be downloaded\n'
printf 'Cannot download the script: %s\n' "$problem" | tee /dev/termination-log >&2
exit 1
`;

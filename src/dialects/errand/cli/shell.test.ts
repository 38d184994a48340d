import { expect, test } from "vitest";
import { ignoresFailures } from "./shell.js";

test.each([
  "dump\nupload\n",
  "dump; upload",
  "#!/bin/sh -e\ndump\nupload",
  "# set -e\ndump\nupload",
  "echo 'set -e'\nupload",
  "set -u\nset -o pipefail\ndump\nupload",
  "dump # it's large\nupload",
  "cat > f <<EOF\nset -e\nEOF\nupload",
  "for t in a b; do\n  dump $t\n  upload $t\ndone",
])("%j could hide a failure", (script) => {
  expect(ignoresFailures(script)).toBe(true);
});

test.each([
  "",
  "# First; second\n\ndump\n",
  "dump &&\n  upload",
  "dump |\n  gzip",
  "dump \\\n  --all",
  `psql -c 'a; b' -c "c; \\"d;\ne"`,
  "psql <<'SQL'\na;\nb;\nSQL\n",
  "if ready; then\n  dump\nfi",
  "set -e\ndump\nupload",
  "set -euo pipefail; dump; upload",
  "set -u -o errexit\ndump\nupload",
  "set +e\ndump\nupload",
])("%j is not warned of", (script) => {
  expect(ignoresFailures(script)).toBe(false);
});

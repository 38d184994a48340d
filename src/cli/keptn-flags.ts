import type { Option } from "commander";
import { KEPTN_DEFAULTS } from "../dialects/keptn/settings.js";
import { formatDuration } from "../model/duration.js";
import { durationOfAtLeast } from "./arguments.js";
import { flag } from "./flag.js";

export function keptnFlags(): Option[] {
  const { keptnNamespace, keptnImages, keptnWait, keptnTaskNameLabel } = KEPTN_DEFAULTS;
  const duration = durationOfAtLeast(0);
  return [
    flag(
      "--keptn-namespace <name>",
      "where a definition is sought after the task's namespace; empty for nowhere",
    ).default(keptnNamespace),
    flag("--keptn-images <kind>", "Keptn's runner images, or ones that only hold the interpreter")
      .choices(["runner", "stock"])
      .default(keptnImages),
    flag("--keptn-deno-image <image>", "replaces the image for Deno scripts"),
    flag("--keptn-python-image <image>", "replaces the image for Python scripts"),
    flag("--keptn-wait <duration>", "how long a task waits for a missing definition or script")
      .default(keptnWait, formatDuration(keptnWait))
      .argParser(duration),
    flag("--keptn-retention <duration>", "delete a task this long after it has finished").argParser(duration),
    flag("--keptn-channel <name>", "the channel that gets Keptn's CloudEvents"),
    flag("--keptn-task-name-label <state>", "whether Keptn's metrics have a series for each task")
      .choices(["on", "off"])
      .default(keptnTaskNameLabel),
  ];
}

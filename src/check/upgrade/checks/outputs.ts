import { errands } from "../../../api/errand/resources.js";
import { tasksOf } from "../../../errand/run/tasks.js";
import { forKind } from "../upgrade-check.js";

const CHANGE =
  "a value in another tool's form, such as an unexpanded variable or Pulumi's [secret], now fails the run. If a past run's message warns of one, write the file as docs/outputs.md says";

export const foreignOutputValues = forKind(errands, ({ spec }) =>
  tasksOf(spec).flatMap(({ field, outputs = [] }) =>
    outputs.flatMap(({ file }, position) =>
      file === undefined ? [] : `${field}.outputs[${position}].file: ${CHANGE}`,
    ),
  ),
);

import { errands } from "../../../api/errand/resources.js";
import { canBeStoppedUnseen } from "../../../errand/run/plan.js";
import { tasksOf } from "../../../errand/run/tasks.js";
import { fieldOf, shapeProblem } from "../../../errand/run/work.js";
import { forKind } from "../upgrade-check.js";

export const exitsAreConfirmed = forKind(errands, ({ spec }) =>
  tasksOf(spec)
    .filter((task) => !shapeProblem(task) && canBeStoppedUnseen(task))
    .map(
      (task) =>
        `${fieldOf(task)}: a task that its probe or its storage limit stops now fails even if it exits 0, and a success takes 3 s longer. Remove a probe that is not meant to stop it`,
    ),
);

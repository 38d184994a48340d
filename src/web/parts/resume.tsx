import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Ref, RunDetail, Values } from "../../client/types.js";
import { SECOND } from "../../model/time.js";
import type { DefinitionAnswer } from "../../server/protocol.js";
import { navigate, pathOf } from "../address.js";
import { useAnswer } from "../live.js";
import { post } from "../server-link.js";
import { Failure } from "./blocks.js";
import { ActionDialog } from "./dialog.js";
import { ParameterField } from "./field.js";

/** Secret parameters end with their run, so they are asked for again. */
export function ResumeDialog({
  run,
  definition,
  onClose,
}: {
  run: RunDetail;
  definition: Ref;
  onClose(): void;
}): JSX.Element {
  const { value, error } = useAnswer<DefinitionAnswer>(pathOf("errands", definition), undefined, SECOND);
  const [parameters, setParameters] = useState<Values>({});
  if (!value) return <Failure error={error} />;
  const resume = async (): Promise<void> =>
    navigate(pathOf("runs", await post<Ref>(`${pathOf("runs", run)}/resume`, { parameters })));
  return (
    <ActionDialog title={`Resume ${run.name}?`} verb="Resume run" act={resume} onClose={onClose}>
      <p>A new run takes over what succeeded, with the same parameters. The rest runs as the errand is now.</p>
      {value.definition.parameters
        .filter(({ type }) => type === "secret")
        .map((field) => (
          <ParameterField
            key={field.name}
            parameter={field}
            value={parameters[field.name] ?? ""}
            onChange={(text) => setParameters((before) => ({ ...before, [field.name]: text }))}
          />
        ))}
    </ActionDialog>
  );
}

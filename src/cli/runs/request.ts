/** What the flags ask of a run. */
import type { RunRequest } from "../../client/actions.js";
import { UserError } from "../../client/errors.js";
import { MAX_PARAMETERS_MIB, requireText } from "../files/read.js";
import type { RunFlags } from "../program/command.js";

export async function requestOf(flags: RunFlags): Promise<RunRequest> {
  const { paramsFile, parameter = [], parameterFile = [], at, note, key, overrideFreeze, filename } = flags;
  if ([filename, paramsFile, ...parameterFile.map(([, path]) => path)].filter((path) => path === "-").length > 1)
    throw new UserError("only one file can be -, standard input");
  const twice = parameterFile.find(([name]) => parameter.some(([other]) => other === name));
  if (twice) throw new UserError(`parameter ${twice[0]} is given twice`);
  const usual =
    paramsFile === undefined ? {} : await (await import("../files/parameters.js")).readParameters(paramsFile);
  const read = await Promise.all(parameterFile.map(async ([name, path]) => [name, await valueIn(path)] as const));
  return {
    parameters: { ...usual, ...Object.fromEntries([...parameter, ...read]) },
    startAfter: at,
    note,
    key,
    overrideFreeze,
  };
}

/** Without the line break that editors and `echo` end a file with. */
async function valueIn(path: string): Promise<string> {
  return (await requireText(path, MAX_PARAMETERS_MIB)).replace(/\n$/, "");
}

import { findDefinition, nameIn, readable } from "../../client/find.js";
import { around, nodeId } from "../../client/graph.js";
import { inCluster, nothingIn, viewOf } from "../connect/cluster.js";
import { EXIT, type ExitCode } from "../program/exit.js";
import type { DataFormat, LookFlags } from "../program/flags.js";
import { graphMermaid, graphText } from "../render/graph.js";
import { printData } from "../terminal/data.js";
import { printLines, say } from "../terminal/print.js";

export function graph(name: string | undefined, flags: LookFlags<DataFormat | "mermaid">): Promise<ExitCode> {
  return inCluster(flags, async (place) => {
    const centre = name === undefined ? undefined : readable(await findDefinition(place, nameIn(place, name)));
    const whole = (await viewOf(place, flags)).graph();
    const shown = centre ? around(whole, nodeId({ kind: centre.kind, ...centre.metadata })) : whole;
    const { output, allNamespaces = false } = flags;
    if (output === "mermaid") await printLines(graphMermaid(shown, allNamespaces));
    else if (output) await printData(shown, output);
    else if (shown.nodes.length === 0) say(nothingIn("errands", place, flags));
    else await printLines(graphText(shown, allNamespaces));
    return EXIT.success;
  });
}

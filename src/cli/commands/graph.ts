import { findDefinition, nameIn, readable } from "../../client/find.js";
import { around, nodeId } from "../../client/graph.js";
import { inCluster, nothingIn, viewOf } from "../connect/cluster.js";
import { type DataFormat, EXIT, type ExitCode, type LookFlags } from "../program/command.js";
import { graphMermaid, graphText } from "../render/graph.js";
import { printData } from "../terminal/data.js";
import { printLines, say } from "../terminal/print.js";

export function graph(name: string | undefined, flags: LookFlags<DataFormat | "mermaid">): Promise<ExitCode> {
  return inCluster(flags, async (cluster) => {
    const centre = name === undefined ? undefined : readable(await findDefinition(cluster, nameIn(cluster, name)));
    const whole = (await viewOf(cluster, flags)).graph();
    const shown = centre ? around(whole, nodeId({ kind: centre.kind, ...centre.metadata })) : whole;
    const { output, allNamespaces = false } = flags;
    if (output === "mermaid") await printLines(graphMermaid(shown, allNamespaces));
    else if (output) await printData(shown, output);
    else if (shown.nodes.length === 0) say(nothingIn("errands", cluster, flags));
    else await printLines(graphText(shown, allNamespaces));
    return EXIT.success;
  });
}

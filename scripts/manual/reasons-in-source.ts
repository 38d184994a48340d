/** Finds reasons by where they stand: in whatever is named `reason`, be it a property, a variable or a parameter. */
import ts from "typescript";

interface Names {
  readonly constants: Map<string, string>;
  /** For each function that takes a `reason`, its position. */
  readonly takers: Map<string, number>;
}

function nodesOf(root: ts.Node): ts.Node[] {
  const nodes = [root];
  for (const node of nodes) node.forEachChild((child) => void nodes.push(child));
  return nodes;
}

function namesIn(nodes: readonly ts.Node[]): Names {
  const names: Names = { constants: new Map(), takers: new Map() };
  for (const node of nodes) {
    if (!ts.isVariableDeclaration(node) && !ts.isFunctionDeclaration(node)) continue;
    const name = node.name?.getText() ?? "";
    const value = ts.isVariableDeclaration(node) ? node.initializer : node;
    if (value && ts.isStringLiteral(value)) names.constants.set(name, value.text);
    if (value && ts.isFunctionLike(value)) {
      names.takers.set(
        name,
        value.parameters.findIndex((parameter) => parameter.name.getText() === "reason"),
      );
    }
  }
  return names;
}

function isExported(node: ts.Node): boolean {
  if (!ts.isVariableDeclaration(node) && !ts.isFunctionDeclaration(node)) return false;
  return (ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Export) !== 0;
}

/** Takes the text of each file by its path, and gives a path for each reason. */
export function reasonsIn(sources: ReadonlyMap<string, string>): Map<string, string> {
  const files = [...sources].map(([path, text]) => ({
    path,
    nodes: nodesOf(ts.createSourceFile(path, text, ts.ScriptTarget.Latest, true)),
  }));
  const shared = namesIn(files.flatMap(({ nodes }) => nodes.filter(isExported)));
  const found = new Map<string, string>();
  for (const { path, nodes } of files) {
    const own = namesIn(nodes);
    const valuesOf = (node: ts.Node | undefined): string[] => {
      if (!node) return [];
      if (ts.isStringLiteral(node)) return [node.text];
      if (ts.isParenthesizedExpression(node)) return valuesOf(node.expression);
      if (ts.isConditionalExpression(node)) return [node.whenTrue, node.whenFalse].flatMap(valuesOf);
      if (ts.isBinaryExpression(node)) return [node.left, node.right].flatMap(valuesOf);
      if (!ts.isIdentifier(node)) return [];
      return [own.constants.get(node.text) ?? shared.constants.get(node.text) ?? []].flat();
    };
    const reasonOf = (node: ts.Node): ts.Node | undefined => {
      if (ts.isCallExpression(node)) {
        const callee = node.expression.getText();
        return node.arguments[own.takers.get(callee) ?? shared.takers.get(callee) ?? -1];
      }
      const isNamed = ts.isPropertyAssignment(node) || ts.isVariableDeclaration(node) || ts.isBindingElement(node);
      return isNamed && node.name.getText() === "reason" ? node.initializer : undefined;
    };
    for (const reason of nodes.map(reasonOf).flatMap(valuesOf)) if (reason) found.set(reason, path);
  }
  return found;
}

export function page(title: string, source: string, blocks: readonly string[]): string {
  const notice = `<!-- Written by \`npm run generate\` from ${source}. Change that, not this page. -->`;
  return `${[`# ${title}`, notice, ...blocks].join("\n\n")}\n`;
}

export function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  return [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

/** The value of a `choices` parameter as text: joined by commas, or a JSON list if a choice holds a comma itself. */

export function joinChoices(choices: readonly string[]): string {
  return choices.some(hasComma) ? JSON.stringify(choices) : choices.join(",");
}

export function splitChoices(text: string): string[] {
  const list = listIn(text);
  if (list.some(hasComma)) return list;
  return text === "" ? [] : text.split(",");
}

function hasComma(choice: string): boolean {
  return choice.includes(",");
}

function listIn(text: string): string[] {
  try {
    const list: unknown = JSON.parse(text);
    return Array.isArray(list) && list.every((item) => typeof item === "string") ? list : [];
  } catch {
    return [];
  }
}

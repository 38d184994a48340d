export interface Note {
  readonly text: string;
  /** Such as `CronJob backup`. */
  readonly about: readonly string[];
}

/** Each note once, with all that it is about. */
export function notesOf(sources: readonly { readonly from: string; readonly notes: readonly string[] }[]): Note[] {
  const subjects = new Map<string, string[]>();
  for (const { from, notes } of sources) {
    for (const text of notes) {
      const about = subjects.get(text) ?? [];
      about.push(from);
      subjects.set(text, about);
    }
  }
  return [...subjects].map(([text, about]) => ({ text, about }));
}

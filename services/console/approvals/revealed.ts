/** Those that draw nothing or reorder text. Line breaks and tabs stay, as do the joiners of emoji and of some scripts. */
const UNSEEN = /(?![\t\n\r]|\u200c|\u200d|\ufe0f)[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}]/gu;

/** Spells out the characters with which a value could look like another. */
export function revealed(text: string): string {
  return text.replace(
    UNSEEN,
    (character) => `⟨U+${character.codePointAt(0)!.toString(16).toUpperCase().padStart(4, '0')}⟩`,
  );
}

export function revealedJson(value: unknown, indent?: number): string {
  // The outer pass is for keys, and the inner for the control characters that JSON would escape.
  return revealed(
    JSON.stringify(value ?? null, (_key, each: unknown) => (typeof each === 'string' ? revealed(each) : each), indent),
  );
}

/** Those that draw nothing, or next to nothing, or reorder text. A space is unseen at either end. */
const UNSEEN = /[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}\u2000-\u200a\u2028\u2029\u205f\u2800]|^ | $/u;

/** Where such a character is part of ordinary writing. */
const ORDINARY = [
  /[\t\n]|\r\n/u,
  // Within an emoji.
  /(?<=\p{Extended_Pictographic})\ufe0f|\ufe0f\u20e3/u,
  /(?<=\p{Extended_Pictographic}[\ufe0f\p{Emoji_Modifier}]?)\u200d(?=\p{Extended_Pictographic})/u,
  // One joiner after a letter of a script that has a use for it, such as Persian or Hindi.
  /(?<=[\p{L}\p{M}])(?<![\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{sc=Han}\p{sc=Inherited}\p{sc=Common}])\p{Join_Control}/u,
];

const SPELT_OUT = new RegExp(`(?!${ORDINARY.map(({ source }) => source).join('|')})(?:${UNSEEN.source})`, 'gu');

/** Spells out the characters with which a value could look like another. */
export function revealed(text: string): string {
  return text.replace(
    SPELT_OUT,
    (character) => `⟨U+${character.codePointAt(0)!.toString(16).toUpperCase().padStart(4, '0')}⟩`,
  );
}

export function revealedJson(value: unknown, indent?: number): string {
  // The outer pass is for keys, and the inner for the control characters that JSON would escape.
  return revealed(
    JSON.stringify(value ?? null, (_key, each: unknown) => (typeof each === 'string' ? revealed(each) : each), indent),
  );
}

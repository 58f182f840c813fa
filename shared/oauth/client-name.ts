const LONGEST = 60;

/** A client chooses its own name, so it is cut short and kept from turning the text around it. */
export function shownClientName(name: string | null | undefined): string {
  const drawn = name?.replace(/[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}]/gu, '').replace(/[\s\u2800]+/g, ' ');
  const characters = [...(drawn?.trim() || 'An unnamed client')];
  return characters.slice(0, LONGEST).join('') + (characters.length > LONGEST ? '…' : '');
}

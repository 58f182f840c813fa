const LONGEST = 60;

/** A client chooses its own name, so it is cut short and kept from turning the text around it. */
export function shownClientName(name: string | null | undefined): string {
  const characters = [...(name?.replace(/[\p{Cc}\p{Cf}]/gu, '').trim() || 'An unnamed client')];
  return characters.slice(0, LONGEST).join('') + (characters.length > LONGEST ? '…' : '');
}

/** Starts a statement that is never named, so that PostgreSQL plans it for the values at hand. */
export const PLAN_EACH_TIME = '/* unnamed */ ';

const MAX_NAMES = 500;
const MAX_CANDIDATES = 5000;
const MAX_TEXT_LENGTH = 20_000;
const USES_BEFORE_NAMING = 3;

/**
 * Names the statements that recur, so that PostgreSQL plans each once per connection. The names are capped because
 * every connection keeps its plans; one-off shapes never get one.
 */
export class StatementNames {
  readonly #names = new Map<string, string>();
  readonly #uses = new Map<string, number>();
  #issued = 0;

  nameOf(text: string): string | undefined {
    if (text.startsWith(PLAN_EACH_TIME)) return undefined;
    const known = this.#names.get(text);
    if (known !== undefined || this.#names.size >= MAX_NAMES || text.length > MAX_TEXT_LENGTH) return known;
    const uses = (this.#uses.get(text) ?? 0) + 1;
    if (uses < USES_BEFORE_NAMING) {
      if (this.#uses.size >= MAX_CANDIDATES) this.#uses.clear();
      this.#uses.set(text, uses);
      return undefined;
    }
    const name = `postern_${this.#issued++}`;
    this.#uses.delete(text);
    this.#names.set(text, name);
    return name;
  }

  /** After a schema change, which can leave a prepared statement with the wrong types. */
  forget(): void {
    this.#names.clear();
  }
}

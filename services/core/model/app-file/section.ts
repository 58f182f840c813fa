import type { z } from 'zod';
import { isPlainObject } from '../../../../shared/arguments.js';
import { didYouMean } from '../../../../shared/suggest.js';
import type { Shape, Values } from '../fields/field-type.js';
import { findingsOf, issueText, unknownKeyText } from './issue-text.js';
import type { Report } from './report.js';
import { offeredKeys, type Mapping } from './shapes.js';
import { UNREADABLE, type Position, type Problem } from './source.js';

/**
 * One value of the app file, with its path and line. Checks report through it and carry on, so that every error
 * comes at once; whatever is built after an error is thrown away. Messages finish a sentence that starts with the path.
 */
export class Section {
  readonly value: unknown;
  readonly #report: Report;
  readonly #position: Position;
  readonly #path: string;

  constructor(report: Report, value: unknown, position: Position, path = '') {
    this.value = value;
    this.#report = report;
    this.#position = position;
    this.#path = path;
  }

  /** Its file, line and path, for a fault that is found after the file was read. */
  get location(): string {
    return this.#report.lines([{ position: this.#position, message: this.#path }])[0]!;
  }

  get path(): string {
    return this.#path;
  }

  get exists(): boolean {
    return this.value !== undefined;
  }

  get position(): Position {
    return this.#position;
  }

  at(...keys: readonly PropertyKey[]): Section {
    return keys.reduce<Section>((parent, key) => parent.#child(typeof key === 'number' ? key : String(key)), this);
  }

  /** The entries of a list that may be absent. */
  items(): Section[] {
    if (Array.isArray(this.value)) return this.value.map((_, index) => this.#child(index));
    if (this.exists) this.error('must be a list');
    return [];
  }

  /** As `items`, reporting each entry whose `name` an earlier one has. */
  namedItems(): Section[] {
    const seen = new Set<unknown>();
    return this.items().filter((item) => {
      const { value: name } = item.at('name');
      const repeated = typeof name === 'string' && seen.has(name);
      if (repeated) item.at('name').error('is used twice. Give each entry its own name');
      seen.add(name);
      return !repeated;
    });
  }

  /** Undefined when the value does not fit. Use `z.strictObject`, so that a misspelt key is an error. */
  parse<Schema extends z.ZodType>(schema: Schema): z.output<Schema> | undefined {
    const result = schema.safeParse(this.value, { error: issueText });
    for (const { path, message } of result.error?.issues.flatMap(findingsOf) ?? []) this.at(...path).error(message);
    return result.data;
  }

  /** Reads a mapping that may be absent, key by key, so that one wrong value leaves the others usable. */
  read<Keys extends Shape>({ keys, needs, ignored }: Mapping<Keys>): Values<Keys> {
    const values: Record<string, unknown> = {};
    if (!isPlainObject(this.value)) {
      if (this.exists) this.error('must be a mapping of keys to values');
      return values as Values<Keys>;
    }
    for (const key of Object.keys(this.value)) {
      const schema = Object.hasOwn(keys, key) ? keys[key] : undefined;
      if (schema) values[key] = this.#child(key).parse(schema);
      else if (!ignored.includes(key)) this.#child(key).error(unknownKeyText(key, [...offeredKeys(keys), ...ignored]));
    }
    for (const key of needs) if (!(key in values)) this.#child(key).error('is required');
    return values as Values<Keys>;
  }

  /** Finds what this text names, or reports that there is no such `what`: "table", "field of orders". */
  lookUp<Found>(known: ReadonlyMap<string, Found>, what: string): Found | undefined {
    if (typeof this.value !== 'string') return undefined;
    const found = known.get(this.value);
    if (found === undefined) this.unknown(this.value, known.keys(), what);
    return found;
  }

  unknown(name: string, known: Iterable<string>, what: string): void {
    // The name may well be declared in a file that could not be read.
    if (this.#report.source.incomplete) return;
    this.error(`"${name}" is not a ${what}.${didYouMean(name, known)}`);
  }

  error(message: string): void {
    if (this.value !== UNREADABLE) this.#report.errors.push(this.#problem(message));
  }

  /** Reports each of these keys that the mapping has. */
  forbid(keys: readonly string[], message: string): void {
    for (const key of keys) if (this.at(key).exists) this.at(key).error(message);
  }

  warn(message: string): void {
    this.#report.warnings.push(this.#problem(message));
  }

  /** Says what follows from something that the file leaves out. Only `postern validate` shows it. */
  note(message: string): void {
    this.#report.notes.push(this.#problem(message));
  }

  /** Adds a feature that Postern does not serve to the start-up notice, if the file has this section. */
  skip(feature: string): void {
    if (this.exists) this.#report.skipped.add(feature);
  }

  #problem(message: string): Problem {
    const sentence = `${this.#path || 'the app'}: ${message}${/[.?]$/.test(message) ? '' : '.'}`;
    return { position: this.#position, message: sentence };
  }

  #child(key: string | number): Section {
    const container = this.value;
    const holds = typeof container === 'object' && container !== null && Object.hasOwn(container, key);
    const missing = container === UNREADABLE ? UNREADABLE : undefined;
    const value = holds ? (container as Record<string, unknown>)[key] : missing;
    const { source } = this.#report;
    // Errors in an included list entry name the included file.
    const own =
      typeof key === 'number' && isPlainObject(value)
        ? source.positionOf(value, Object.keys(value)[0] ?? '')
        : undefined;
    const label = isPlainObject(value) && typeof value.name === 'string' ? value.name : key;
    const step = typeof key === 'number' ? `[${label}]` : `${this.#path && '.'}${key}`;
    const position = own ?? source.positionOf(container, key) ?? this.#position;
    return new Section(this.#report, value, position, this.#path + step);
  }
}

import { z } from 'zod';
import type { AuthoredExpression, Table } from '../app.js';
import {
  compileCondition,
  compileList,
  compileNegation,
  compileValue,
  type Expression,
  type Subject,
} from '../expressions/compile.js';
import { ExpressionError } from '../expressions/errors.js';
import type { Vocabulary } from '../expressions/scope.js';
import type { ValueType } from '../fields/value-type.js';
import { silentSlipIn, withAdvice } from './expression-slips.js';
import type { Principals } from './grants.js';
import type { Section } from './section.js';

/** YAML reads `true` and `0` as a boolean and a number, and they are expressions too. */
export const expressionText = z.union([z.string().trim().min(1), z.boolean(), z.number()], {
  error: 'must be an expression, such as owner = caller.id',
});

export const timeZoneName = z.string().refine(
  // PostgreSQL reads an offset such as +02:00 with the opposite sign, and an abbreviation as a fixed offset.
  (name) => name === 'UTC' || (name.includes('/') && isTimeZone(name)),
  'must be UTC or the name of a time zone, such as Europe/Paris',
);

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

/** The caller's values whose absence could make the expression true, and that it does not test for that. */
function openingNulls(expression: Expression | undefined): string[] {
  return [...(expression?.opensOnNull ?? [])].filter((name) => !expression!.testedForNull.has(name));
}

/** Reads the expressions of one app file. Each method reports a fault on its section, and then gives undefined. */
export class ExpressionReader {
  /** All that were read, for PostgreSQL to check at the start. */
  readonly authored: AuthoredExpression[] = [];
  vocabulary: Vocabulary;

  constructor(tables: ReadonlyMap<string, Table>, { roles, groups, declared }: Principals, timeZone: string) {
    this.vocabulary = { tables, attributes: new Map(), roles: declared ? roles : undefined, groups, timeZone };
  }

  useAttributes(attributes: Vocabulary['attributes']): void {
    this.vocabulary = { ...this.vocabulary, attributes };
  }

  /** Something that admits only when it is true. */
  condition(section: Section, subject: Subject): Expression | undefined {
    const expression = this.#read(section, subject, (text) => compileCondition(text, this.vocabulary, subject));
    for (const name of openingNulls(expression)) {
      section.warn(
        `can be true for a caller who has no ${name}. If that is not meant, add: and caller.${name} is not null`,
      );
    }
    return expression;
  }

  /** Something that lets a write pass only when it is false. */
  negation(section: Section, subject: Subject): Expression | undefined {
    const expression = this.#read(section, subject, (text) => compileNegation(text, this.vocabulary, subject));
    for (const name of openingNulls(expression)) {
      section.warn(
        `can be false for a caller who has no ${name}. If that is not meant, add: or caller.${name} is null`,
      );
    }
    return expression;
  }

  value(section: Section, subject: Subject, castTo?: ValueType): Expression | undefined {
    return this.#read(section, subject, (text) => compileValue(text, this.vocabulary, subject, castTo));
  }

  /** The type that a value has before any cast. It must have been read without a fault. */
  typeOf(section: Section, subject: Subject): ValueType | undefined {
    return compileValue(String(section.value), this.vocabulary, subject).type;
  }

  /** A `SELECT` of one column, as the array of its values. */
  query(section: Section): Expression | undefined {
    return this.#read(section, undefined, (text) => compileList(text, this.vocabulary));
  }

  #read(section: Section, subject: Subject | undefined, compile: (text: string) => Expression): Expression | undefined {
    const written = section.parse(expressionText);
    if (written === undefined) return undefined;
    const text = String(written);
    const slip = silentSlipIn(text);
    if (slip) return void section.error(slip);
    try {
      const expression = compile(text);
      this.authored.push({ node: expression.node, table: subject?.table, where: section.location });
      return expression;
    } catch (error) {
      if (!(error instanceof ExpressionError)) throw error;
      return void section.error(withAdvice(error.message, text));
    }
  }
}

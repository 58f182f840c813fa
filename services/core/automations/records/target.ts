import { z } from 'zod';
import { isPlainObject, quoted } from '../../../../shared/arguments.js';
import { invalidInput } from '../../../../shared/errors.js';
import type { TableVerb } from '../../../../shared/operation.js';
import { didYouMean } from '../../../../shared/suggest.js';
import type { Action, Table } from '../../app/model.js';
import { executeTable } from '../../records/execute-table.js';
import { inTransaction } from '../../records/writes/in-transaction.js';
import type { Frame } from '../model.js';
import { isListed } from '../runs/disclosure.js';
import type { Path, StepCompiler } from '../steps/step-type.js';
import { renderValue } from '../templates/template.js';
import { undeclaredKeysOf } from '../undeclared-keys.js';

export type Row = Record<string, unknown> & { readonly id: string };

interface TableResult {
  readonly record?: Row;
  readonly records?: Row[];
  readonly nextCursor?: string;
}

export const targetProps = z.strictObject({
  table: z.string(),
  runAs: z.enum(['system', 'triggering-user']).optional(),
});

/** The table that a record step works on, and with whose rights. */
export class Target {
  constructor(
    readonly table: Table,
    readonly elevated: boolean,
  ) {}

  async call({ context, run, deadline }: Frame, kind: TableVerb, args: object): Promise<TableResult> {
    const { table, elevated } = this;
    run.checkLimits(deadline);
    if (elevated) run.elevated = true;
    const { json } = await executeTable(
      { ...context, surface: 'api', wholeValues: true, elevated },
      { kind, table: table.name, args },
    );
    run.hold(json.length);
    const result: TableResult = JSON.parse(json);
    // A record of named fields is no longer a whole one.
    const whole = 'fields' in args ? [] : (result.records ?? [result.record]);
    for (const record of whole) if (record) run.disclosure.note(record, table);
    return result;
  }

  /** A template may give a number where a text field wants its digits. */
  toData(value: unknown): Record<string, unknown> {
    if (!isPlainObject(value)) throw invalidInput('The data for a record must be an object.');
    const unlisted = undeclaredKeysOf(value).find((name) => !isListed(this.table, name));
    if (unlisted !== undefined) throw invalidInput(`${quoted(unlisted)} is not a field that you can write.`);
    const data = { ...value };
    for (const [name, given] of Object.entries(data)) {
      const isScalar = typeof given === 'number' || typeof given === 'boolean';
      if (isScalar && this.table.fields.get(name)?.type.kind === 'text') data[name] = String(given);
    }
    return data;
  }

  checkName(name: string, compiler: StepCompiler, ...path: Path): void {
    const { fields, relations, name: table } = this.table;
    if (name === 'id' || fields.has(name) || relations.has(name)) return;
    compiler.report(`The table "${table}" has no field "${name}".${didYouMean(name, fields.keys())}`, ...path);
  }

  compileData(source: unknown, compiler: StepCompiler): (frame: Frame) => Record<string, unknown> {
    for (const name of isPlainObject(source) ? Object.keys(source) : []) {
      this.checkName(name, compiler, 'data', name);
      if (this.table.fields.get(name)?.fill) compiler.report(`"${name}" is filled in by itself.`, 'data', name);
    }
    const template = compiler.template(source, 'data');
    return (frame) => this.toData(renderValue(template, frame));
  }
}

export function compileTarget(
  { table: name, runAs }: z.output<typeof targetProps>,
  actions: readonly Action[],
  compiler: StepCompiler,
): Target | undefined {
  const table = compiler.tables.get(name);
  if (!table)
    return void compiler.report(`Unknown table "${name}".${didYouMean(name, compiler.tables.keys())}`, 'table');
  if ((table.readOnly || table.key.length === 0) && actions.some((action) => action !== 'read')) {
    return void compiler.report(`The table "${name}" cannot be written.`, 'table');
  }
  compiler.reach.needs.push(...actions.map((action) => ({ table: name, action })));
  if (runAs === 'system') compiler.reach.elevated = true;
  return new Target(table, runAs === 'system');
}

/** Makes a step of several statements all or nothing, also in a run that commits step by step. */
export function atomically<Result>(frame: Frame, work: (frame: Frame) => Promise<Result>): Promise<Result> {
  return inTransaction(frame.context, (context) => work({ ...frame, context }));
}

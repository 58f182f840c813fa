import { z } from 'zod';
import { isPlainObject } from '../../../shared/arguments.js';
import type { Operation, RunOperation, TableOperation, TableVerb } from '../../../shared/operation.js';
import { BULK_ARGUMENTS, RUN_ARGUMENTS } from '../../../shared/tools/declarations.js';
import type { ApiApp } from '../../core/api/context.js';
import type { Section } from '../../core/model/app-file/section.js';
import { mapping } from '../../core/model/app-file/shapes.js';
import { checkArguments, fullAccess } from './check-names.js';
import { anyMapping, argumentNames, batchedCalls, type CallShapes } from './format.js';

/** Checks a call's keys by its kind, and gives that. */
function readKind<Kind extends string>(section: Section, shapes: CallShapes<Kind>): Kind | undefined {
  if (!section.parse(anyMapping)) return undefined;
  const kinds = Object.keys(shapes) as Kind[];
  const [kind, another] = kinds.filter((each) => section.at(each).exists);
  if (!kind || another)
    return void section.error(`must make one call, with exactly one of the keys ${kinds.join(', ')}`);
  return section.read(shapes[kind])[kind] === undefined ? undefined : kind;
}

function readTableCall(section: Section, kind: TableVerb, app: ApiApp): TableOperation | undefined {
  const table = section.at(kind).lookUp(new Map([...app.tables, ...app.ownTables]), 'table');
  if (!table) return undefined;
  const given = argumentNames(kind).filter((name) => section.at(name).exists);
  const args = Object.fromEntries(given.map((name) => [name, section.at(name).value]));
  checkArguments(section, fullAccess(app, table.name), kind, args);
  return { kind, table: table.name, args };
}

function readRun(section: Section, kind: RunOperation['kind'], app: ApiApp): Operation | undefined {
  const runnable = section
    .at(kind)
    .lookUp(app.runnables[kind], kind === 'action' ? 'known action' : 'manual automation');
  if (!runnable) return undefined;
  const input = section.at('input');
  const names = runnable.input.names?.concat(Object.keys(RUN_ARGUMENTS));
  if (names && isPlainObject(input.value))
    input.read(mapping(Object.fromEntries(names.map((name) => [name, z.unknown()]))));
  return { kind, name: runnable.name, args: input.value ?? {} };
}

function readBatch(section: Section, app: ApiApp): Operation {
  const calls = section
    .at('batch')
    .items()
    .flatMap((call) => {
      const kind = readKind(call, batchedCalls);
      return (kind && readTableCall(call, kind, app)) ?? [];
    });
  return { kind: 'batch', calls, dryRun: section.at('dryRun').value === true };
}

function readBulk(section: Section, app: ApiApp): Operation | undefined {
  const table = section.at('bulk').lookUp(app.tables, 'table');
  const given = Object.keys(BULK_ARGUMENTS).map((name) => [name, section.at(name).value]);
  return table && { kind: 'bulk', args: { ...Object.fromEntries(given), table: table.name }, target: table.name };
}

/** Reads a call such as `{ update: orders, id: 1, data: … }`. */
export function readCall(
  section: Section,
  shapes: CallShapes<Exclude<Operation['kind'], 'whoami' | 'approvals'>>,
  app: ApiApp,
): Operation | undefined {
  const kind = readKind(section, shapes);
  if (kind === 'batch') return readBatch(section, app);
  if (kind === 'bulk') return readBulk(section, app);
  if (kind === 'query') return { kind, args: { sql: section.at(kind).value, timeZone: section.at('timeZone').value } };
  if (kind === 'automation' || kind === 'action') return readRun(section, kind, app);
  return kind && readTableCall(section, kind, app);
}

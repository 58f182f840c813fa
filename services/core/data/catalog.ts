import memoize from 'memoize';
import type { Catalog, CatalogField, CatalogRelation, CatalogTable } from '../../../shared/catalog.js';
import { BULK_VERBS, type TableVerb } from '../../../shared/operation.js';
import type { App, Field, Guard, Relation } from '../model/app.js';
import { everyField } from '../model/computed/fields.js';
import { durationText } from '../model/duration.js';
import { deletedMark } from '../model/field-rules.js';
import { shortSqlType } from '../model/fields/sql-types.js';
import type { ValueType } from '../model/fields/value-type.js';
import type { Access } from './policy/access.js';
import { hasApprovalRules, rulesReachedBy } from './policy/approval.js';
import { maxBulkRows, whyNotBulk } from './policy/bulk.js';
import { needsConfirmation } from './policy/confirmation.js';
import type { TableAction } from './policy/effects.js';
import { isNarrowed } from './policy/narrowed.js';
import { actionOf, type TableAccess } from './policy/table-access.js';

/** A length or a precision changes nothing in a query. */
function sqlTypeOf({ columnType }: ValueType): string {
  return shortSqlType(columnType)
    .replace(/\(.*\)/, '')
    .replace(/^varchar/, 'text');
}

function describeField(access: TableAccess, field: Field): CatalogField {
  const { table, readable, writable } = access;
  const advertised = access.access.surface === 'mcp' && table.aiAccess?.fieldExposure === 'all';
  const seen = readable.get(field.name) ?? field;
  const masked = Boolean(seen.masks?.length);
  const creatable = writable.has(field.name) || (advertised && field.fill === undefined && !masked);
  const { schema } = seen.type;
  const description = [field.description, schema.description].filter(Boolean).join(' ');
  return {
    name: field.name,
    schema: description ? { ...schema, description } : schema,
    sqlType: sqlTypeOf(seen.type),
    readable: advertised || readable.has(field.name),
    creatable,
    updatable: creatable && !table.key.includes(field),
    required: writable.has(field.name) && field.required && !field.hasDefault,
    nullable: !seen.required,
    ...(masked && { masked }),
    ...(field.fill === 'computed' && { computed: true }),
  };
}

function describeLinks(access: TableAccess, relation: Relation): CatalogField {
  const writable = access.mayWriteLinks(relation);
  const description = relation.description ?? `Ids of linked ${relation.target} records. A write replaces the list.`;
  return {
    name: relation.name,
    schema: { type: 'array', items: { type: 'string' }, description },
    sqlType: `${sqlTypeOf(relation.to[0]!.type)}[]`,
    readable: true,
    creatable: writable,
    updatable: writable,
    required: false,
    nullable: true,
  };
}

function joinCondition(
  access: TableAccess,
  target: TableAccess,
  { name, kind, from, to }: Relation,
): string | undefined {
  const isReadable =
    from.every((field) => access.readable.has(field.name)) && to.every((field) => target.readable.has(field.name));
  if (!isReadable) return undefined;
  // Both sides name their table. In a subquery, a bare name could mean the other side, and then hold for every row.
  const own = access.table.name;
  const other = target.table === access.table ? 'other' : target.table.name;
  const sides = kind === 'many-to-many' ? [`any(${own}.${name})`] : from.map((field) => `${own}.${field.name}`);
  return sides.map((side, index) => `${other}.${to[index]!.name} = ${side}`).join(' and ');
}

function describeRelation(access: TableAccess, relation: Relation): CatalogRelation {
  const target = access.access.known(relation.target);
  return {
    name: relation.name,
    target: relation.target,
    many: relation.kind !== 'to-one',
    on: joinCondition(access, target, relation),
    ...(isNarrowed(target) && { narrowed: true }),
  };
}

/** The audience's write verbs for which the test holds, given all that it may write. */
function verbsWhere(access: TableAccess, test: (app: App, operation: TableAction) => boolean): TableVerb[] {
  const { table, verbs, writable, relations } = access;
  const links = [...relations.values()].filter((relation) => access.mayWriteLinks(relation));
  const written = [...writable.keys(), ...links.map(({ name }) => name)];
  return (['create', 'update', 'delete'] as const).filter(
    (action) => verbs.includes(action) && test(access.access.app, { table: table.name, action, fields: written }),
  );
}

function describeOversight(access: TableAccess): Pick<CatalogTable, 'approvalVerbs' | 'budgets'> {
  const { servesAi, agent } = access.access;
  if (!servesAi) return {};
  const byRule = verbsWhere(access, (app, operation) => rulesReachedBy(app, operation).length > 0);
  const byAgent = agent?.approval?.actions ?? [];
  const approvalVerbs = access.verbs.filter(
    (verb) => byRule.includes(verb) || byAgent === 'all' || byAgent.includes(actionOf(verb)),
  );
  const budgets = access.table.budgets.map(({ operations, rows, perMs }) => ({
    verbs: operations,
    rows,
    per: durationText(perMs),
  }));
  return { ...(approvalVerbs.length > 0 && { approvalVerbs }), ...(budgets.length > 0 && { budgets }) };
}

/** A message may speak of whatever its guard reads. */
function describeGuards({ table, access }: TableAccess): Pick<CatalogTable, 'guards'> {
  function isShown({ table: source, name }: Guard['reads'][number]): boolean {
    const { reachable, readable, relations } = access.on(source);
    return (
      (source === table || reachable) && (readable.has(name) ? !readable.get(name)!.masks?.length : relations.has(name))
    );
  }
  const guards = table.guards.flatMap(({ operations, message, reads }) =>
    message && reads.every(isShown) ? { verbs: operations, message } : [],
  );
  return guards.length > 0 ? { guards } : {};
}

function describeBulk(access: TableAccess): Pick<CatalogTable, 'bulk'> {
  const verbs = BULK_VERBS.filter((verb) => !whyNotBulk(access, verb));
  return verbs[0] ? { bulk: { verbs, maxRows: maxBulkRows(access, verbs[0]) } } : {};
}

function describeTable(access: TableAccess): CatalogTable {
  const { table } = access;
  const relations = [...access.relations.values()];
  const fields = [
    ...everyField(table).map((field) => describeField(access, field)),
    ...relations.filter(({ kind }) => kind === 'many-to-many').map((relation) => describeLinks(access, relation)),
  ];
  return {
    name: table.name,
    description: table.aiAccess?.description ?? table.description,
    internal: table.origin === 'internal',
    softDelete: deletedMark(table) !== undefined,
    verbs: access.verbs,
    confirmedVerbs: verbsWhere(access, needsConfirmation),
    ...describeOversight(access),
    ...describeBulk(access),
    ...describeGuards(access),
    ...(isNarrowed(access) && { narrowed: true }),
    key: table.key.map(({ name }) => name).filter((name) => access.readable.has(name)),
    fields: fields.filter(
      ({ readable, creatable }) => readable || (creatable && (access.may('create') || access.may('update'))),
    ),
    relations: relations
      .filter(({ target }) => access.access.known(target).reachable)
      .map((relation) => describeRelation(access, relation)),
    annotations: table.aiAccess?.annotations ?? {},
    requireConfirmation: table.aiAccess?.requireConfirmation ?? false,
  };
}

/** The tables that an audience may use. It is read off the same `Access` that authorises each call. */
export const tableCatalog = memoize(
  (access: Access): Catalog => ({
    appName: access.app.name,
    revision: access.app.revision,
    timeZone: access.app.timeZone,
    tables: access.usable().map(describeTable),
    runnables: [],
    ...(((hasApprovalRules(access.app) && access.usable().length > 0) || access.agent?.approval) && {
      hasApprovals: true,
    }),
  }),
  { cache: new WeakMap() },
);

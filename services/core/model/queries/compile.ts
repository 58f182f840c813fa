import type { Node as Syntax, SelectStmt } from 'libpg-query';
import type { Row, Table } from '../app.js';
import { ExpressionError } from '../expressions/errors.js';
import { grammarWith } from '../expressions/known-syntax.js';
import { isNameIn } from '../expressions/names.js';
import { parseExpression, parseSelect, type Reading } from '../expressions/parse.js';
import { compileQuery } from '../expressions/queries.js';
import {
  columnLabel,
  emptyScope,
  type Dialect,
  type Members,
  type OutputColumn,
  type Vocabulary,
} from '../expressions/scope.js';
import type { Term } from '../expressions/term.js';
import { alias, name, select, sql, TRUE } from '../tree/build.js';
import type { Alias, Node } from '../tree/nodes.js';
import { expandedSize } from './expanded-size.js';
import { NO_FENCES, planFences } from './fence-plan.js';
import { isolateTables } from './isolate.js';
import { keyConstantIn, type KeyConstant } from './key-constant.js';
import { Notes } from './notes.js';
import { operation } from './operators.js';
import { marked } from './positions.js';
import { mayBeView } from './seals.js';
import { compileTerm, locationOf } from './terms.js';
import { unifying } from './unifying.js';

/** The database as one caller knows it. */
export interface Visible {
  readonly tables: ReadonlyMap<string, Table>;
  /** `fields` are as the caller sees them, masks and computed ones too. Each relation leads to one of `tables`. */
  readonly membersOf: (table: Table) => Members;
  /** Whether a rule hides any besides the deleted ones. */
  readonly hidesRows: (table: Table) => boolean;
}

/** A caller's `SELECT`, over the `view`s of its tables. It goes by the session's time zone. */
export interface CallerQuery {
  /** In brackets. Its columns are labelled by `columnLabel`. */
  readonly node: Node;
  /** A column has a type only if it is one field, passed on as it is. */
  readonly columns: readonly Pick<OutputColumn, 'name' | 'type' | 'source'>[];
  readonly tables: ReadonlySet<Table>;
  readonly keyConstant: KeyConstant | undefined;
}

export interface QueryOptions {
  /** For `offsetAt`. Such a query is only to be parsed, never run. */
  readonly marksPositions?: boolean;
  /** Without it, each table that could be a view is taken for one. */
  readonly isView?: (table: Table) => boolean;
}

const GRAMMAR = grammarWith({
  CollateClause: 'arg collname',
  ColumnDef: 'colname typeName is_local',
  FuncCall: 'over agg_within_group',
  GroupingFunc: 'args',
  RangeFunction: 'is_rowsfrom coldeflist',
  RangeVar: 'schemaname',
  RowExpr: 'args row_format',
  SelectStmt: 'windowClause',
  WindowDef: 'name refname partitionClause orderClause frameOptions startOffset endOffset',
});

/** Compiling a term costs about as much as visiting this many nodes. */
const TERM_STEPS = 10;
const MAX_INLINED = 100;

function vocabularyOf(visible: Visible): Vocabulary {
  return { ...visible, attributes: new Map(), roles: undefined, groups: new Set(), timeZone: 'UTC' };
}

const readingFor = (visible: Visible): Reading => ({ grammar: GRAMMAR, isName: isNameIn(vocabularyOf(visible)) });

function compile(
  syntax: SelectStmt,
  visible: Visible,
  { marksPositions, isView = mayBeView }: QueryOptions,
): CallerQuery {
  const notes = new Notes();
  const tableRows = new Set<Alias>();
  const terms = new Map<Syntax, Term>();
  const dialect: Dialect = {
    isAuthored: false,
    term(part, scope) {
      notes.spend(TERM_STEPS);
      const term = compileTerm(part, scope, notes);
      terms.set(part, term);
      return marksPositions ? marked(term, locationOf(part).location) : term;
    },
    query: compileQuery,
    equal: (left, right) => operation('=', left.node, right.node, notes),
    unify: (given) => ({ terms: given, type: undefined }),
    onTable: (row) => void tableRows.add(row),
    onCondition: (node, ranges, isWhere) => void notes.conditions.push({ node, ranges, isWhere }),
    onMix: (values) => void notes.mix(values),
    onMerge: (column, sides) => void unifying(column, sides, notes),
    onNulling: () => void (notes.nullsAnyColumn = true),
    onRowCount(count) {
      const isPlain = count.kind === 'literal' && typeof count.value === 'number' && count.value >= 0;
      if (!isPlain) notes.rowCounts.add(count);
    },
    onReference(reference, origins, range) {
      notes.origins.set(reference, origins);
      if (range?.isOptional) notes.optional.add(reference);
    },
    onInlined({ name: named, references }, definition) {
      // The time to plan a chain of them grows with the cube of its length.
      if (notes.inlined.add(named).size > MAX_INLINED)
        throw new ExpressionError(`has more than ${MAX_INLINED} queries in WITH`);
      if (references > 1) notes.repeated.add(named);
      notes.copied(definition, 0);
    },
  };
  const scope = emptyScope(vocabularyOf(visible), dialect);
  const query = compileQuery(syntax, scope);
  notes.spend(expandedSize(query.node, notes));
  const viewRows = [...tableRows].filter((row) => isView((row as Row).table));
  const hidesRows = viewRows.length > 0 || [...scope.uses.tables].some(visible.hidesRows);
  const plan = hidesRows ? planFences(query.node, viewRows, notes) : NO_FENCES;
  const { node, precondition } = isolateTables(query.node, tableRows, plan, notes);
  const row = alias();
  const columns = Object.fromEntries(
    query.columns.map((_, index) => [columnLabel(index), sql`${row}.${name(columnLabel(index))}`]),
  );
  const checked = precondition === TRUE ? node : select({ columns, from: sql`${node} ${row}`, where: precondition });
  const keyConstant = keyConstantIn(syntax.whereClause, terms);
  return { node: checked, columns: query.columns, tables: scope.uses.tables, keyConstant };
}

/** Throws `ExpressionError`. */
export function compileCallerQuery(text: string, visible: Visible, options: QueryOptions = {}): CallerQuery {
  return compile(parseSelect(text, readingFor(visible)), visible, options);
}

/** One expression of a caller's, for `compileRows`. Offsets in it count `EXPRESSION_PREFIX` too. */
export const parseCallerExpression = (text: string, visible: Visible): Syntax =>
  parseExpression(text, readingFor(visible));

/** `select <the table's key>, <values> from <table> where <where>`. */
export function compileRows(
  { table, values, where }: { readonly table: Table; readonly values: readonly Syntax[]; readonly where?: Syntax },
  visible: Visible,
  options: QueryOptions = {},
): CallerQuery {
  const keys = table.key.map((field): Syntax => ({ ColumnRef: { fields: [{ String: { sval: field.name } }] } }));
  const targetList = [...keys, ...values].map((val) => ({ ResTarget: { val } }));
  return compile(
    { targetList, fromClause: [{ RangeVar: { relname: table.name, inh: true } }], whereClause: where },
    visible,
    options,
  );
}

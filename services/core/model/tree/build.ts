import type { Value } from '../../database/runner.js';
import { arrayText } from '../../database/sql-text.js';
import type * as Tree from './nodes.js';
import type { Alias, Node, Placed, TableRow } from './nodes.js';

/** Postern's own SQL. Only nodes can go into it, so no text from outside ever does. A list is joined with commas. */
export function sql(text: TemplateStringsArray, ...operands: readonly (Node | readonly Node[])[]): Node {
  return { kind: 'template', text, operands: operands.map((each) => ('kind' in each ? each : list(each))) };
}

function list(operands: readonly Node[]): Node {
  return { kind: 'template', text: ['', ...operands.map((_, at) => (at < operands.length - 1 ? ', ' : ''))], operands };
}

export const literal = (value: Tree.Literal['value']): Node => ({ kind: 'literal', value });

export const TRUE = literal(true);
export const FALSE = literal(false);
export const NULL = literal(null);
export const ZERO = literal(0);
export const SYSTEM: Node = { kind: 'schema', schema: 'system' };

/** In a rule, the record that it is about. The policy puts a query's row in its place. */
export const THIS_ROW: Alias = { kind: 'alias' };
/** In a guard, the record before and after the change. */
export const OLD_ROW: Alias = { kind: 'alias' };
export const NEW_ROW: Alias = { kind: 'alias' };

export const alias = (): Alias => ({ kind: 'alias' });
export const rowOf = <Table extends Placed>(table: Table): TableRow<Table> => ({ kind: 'alias', table });

/** The row of `table` that `owner` leads to through one of its relations. */
export function related<Table extends Placed>(owner: Alias, relation: string, table: Table): TableRow<Table> {
  return { kind: 'alias', table, path: { owner, relation } };
}

/** The rows that exist for the caller. */
export const view = (row: TableRow): Node => ({ kind: 'view', row });
export const barrier = (row: TableRow): Node => ({ kind: 'view', row, isBarrier: true });
/** Every row, deleted and hidden ones too. */
export const stored = (row: TableRow): Node => ({ kind: 'stored', row });

type Column = Tree.FieldValue['field'];

export const fieldOf = (row: Alias, field: Column): Node => ({ kind: 'field', row, field });
export const fieldsOf = (row: Alias, fields: readonly Column[]): Node[] => fields.map((field) => fieldOf(row, field));
export const name = (identifier: string): Node => ({ kind: 'name', name: identifier });

export function value(given: Value, castType: string, needsOwnPlan?: boolean): Node {
  return { kind: 'value', value: given, castType, needsOwnPlan };
}

/** An array of `castType`, as one parameter. */
export function valueList(items: readonly string[], castType: string, needsOwnPlan?: boolean): Node {
  return value(arrayText(items), `${castType}[]`, needsOwnPlan);
}

export function input<Call>(castType: string, read: (call: Call) => Value): Node {
  return { kind: 'input', castType, read };
}

export function infix(operator: Tree.InfixOperator, ...operands: readonly [Node, Node, ...Node[]]): Node {
  return { kind: 'operation', operator, operands };
}

export function postfix(operand: Node, operator: Tree.PostfixOperator): Node {
  return { kind: 'operation', operator, operands: [operand] };
}

function logical(operator: 'and' | 'or', neutral: Node, given: readonly (Node | undefined)[]): Node {
  const operands = given.filter((operand): operand is Node => operand !== undefined && operand !== neutral);
  return operands.length > 1 ? { kind: 'operation', operator, operands } : (operands[0] ?? neutral);
}

export const and = (...operands: readonly (Node | undefined)[]): Node => logical('and', TRUE, operands);
export const or = (...operands: readonly (Node | undefined)[]): Node => logical('or', FALSE, operands);
/** Unlike SQL's `not`, it holds for null, which counts as false in every condition. */
export const isNotTrue = (operand: Node): Node => postfix(operand, 'is not true');
export const not = (operand: Node): Node => sql`(not (${operand}))`;
export const isNull = (operand: Node): Node => postfix(operand, 'is null');

export const BUILT_IN: Tree.Operators = { schema: 'pg_catalog' };

/** With a type's own operator. For `citext` off the search path, a bare `=` would be that of `text`. */
export function compare(
  operator: Tree.Comparison,
  left: Node,
  right: Node,
  type?: Pick<Tree.Compared, 'operators'>,
): Node {
  return { kind: 'operation', operator, operators: type?.operators, operands: [left, right] };
}

const typeOf = (node: Node): Tree.Compared | undefined => (node.kind === 'field' ? node.field.type : undefined);

/** `collation` is quoted. Without one it is the database's. */
export function collate(text: Node, collation = '"default"'): Node {
  return { kind: 'template', text: ['', ` collate ${collation}`], operands: [text] };
}

/** A side of a comparison, in the type and the collation that decide it. */
function conform(node: Node, { operators, castType, collation }: Tree.Compared): Node {
  const typed = operators ? cast(node, castType) : node;
  const own = typeOf(node)?.collation;
  return own && own.name !== collation?.name ? collate(typed, collation?.name) : typed;
}

/** If `decides` is a field, by its type and collation, as a foreign key goes by those of the column that it points at. */
export function equal(left: Node, right: Node, decides: Node = left): Node {
  const type = typeOf(decides);
  return type ? compare('=', conform(left, type), conform(right, type), type) : infix('=', left, right);
}

export function allEqual(left: readonly Node[], right: readonly Node[], decides: readonly Node[] = left): Node {
  return and(...left.map((node, index) => equal(node, right[index]!, decides[index])));
}

export function equalsAny(left: Node, array: Node, type = typeOf(left)): Node {
  return compare('=', type ? conform(left, type) : left, call('any', array), type);
}

/** Equal, or both null. SQL's `is not distinct from` can only take its `=` from the search path. */
export function same(field: Node, other: Node): Node {
  return or(equal(field, other), and(isNull(field), isNull(other)));
}

export const call = (name: string, ...operands: readonly Node[]): Node => ({ kind: 'call', name, operands });

/** Calls a function in Postern's own schema. */
export const systemCall = (name: string, ...operands: readonly Node[]): Node =>
  sql`${SYSTEM}.${call(name, ...operands)}`;

export function cast(operand: Node, castType: string): Node {
  return 'castType' in operand && operand.castType === castType ? operand : { kind: 'cast', operand, castType };
}

export const asText = (operand: Node): Node => cast(operand, 'text');
export const cases = (branches: Tree.Case['branches'], otherwise?: Node): Node => ({
  kind: 'case',
  branches,
  otherwise,
});
export const ifElse = (when: Node, then: Node, otherwise?: Node): Node => cases([[when, then]], otherwise);

export type Clauses = Omit<Tree.Select, 'kind'>;

export const select = (clauses: Clauses): Node => ({ kind: 'select', ...clauses });
export const exists = (clauses: Clauses): Node => sql`exists ${select(clauses)}`;
export const notExists = (clauses: Clauses): Node => sql`not ${exists(clauses)}`;

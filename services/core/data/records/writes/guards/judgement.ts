import type { Guard, Table, WriteAction } from '../../../../model/app.js';
import { conditionOf, isApprovalRule } from '../../../../model/guards.js';
import { overAllRows } from '../../../../model/tree/all-rows.js';
import {
  alias,
  asText,
  FALSE,
  fieldOf,
  ifElse,
  literal,
  NEW_ROW,
  OLD_ROW,
  rowOf,
  select,
  sql,
  stored,
  systemCall,
  ZERO,
} from '../../../../model/tree/build.js';
import type { FieldValue, Node } from '../../../../model/tree/nodes.js';
import { nodesOf, replace } from '../../../../model/tree/rewrite.js';
import { CALLS, refuse } from '../../../../sql/statement.js';
import { hasKey, idText } from '../../record-id.js';
import { firstFailure } from '../checks.js';
import { guardChecks, ruleVerdicts } from './in-force.js';

/** Some of a table's guards, on one kind of write. */
export interface Judgement {
  readonly table: Table;
  readonly action: WriteAction;
  readonly guards: readonly Guard[];
}

/** A setting of the transaction. For each call's number it holds the texts of `newFields`. */
const NEW_VALUES = literal('postern.new_values');

const isOfNew = (node: Node): node is FieldValue => node.kind === 'field' && node.row === NEW_ROW;

/** The fields and paths that the guards read from `new`, each once. */
export function newFields({ guards, action }: Judgement): FieldValue['field'][] {
  const nodes = guards.flatMap((guard) => nodesOf(conditionOf(guard, action)));
  return [...new Map(nodes.filter(isOfNew).map(({ field }) => [field.name, field])).values()];
}

/** Reads each call's record as it is now, for `judgementQuery`. Gives the `count` of those that it found. */
export function keepNewValues(judgement: Judgement): Node {
  const row = rowOf(judgement.table);
  const texts = newFields(judgement).map((field) => asText(overAllRows(fieldOf(row, field))));
  const found = select({ columns: { texts: sql`array[${texts}]` }, from: stored(row), where: hasKey(row) });
  return sql`select count(*)::int as count, set_config(${NEW_VALUES}, jsonb_object_agg(input.n, found.texts)::text, true) is null
    from (${CALLS}) input, lateral ${found} found`;
}

/** The kept text, in the very type and collation that the field has. The subquery only lends those, and never runs. */
function keptValue(table: Table, field: FieldValue['field'], index: number): Node {
  const row = rowOf(table);
  const ofItsType = ifElse(FALSE, select({ columns: { value: overAllRows(fieldOf(row, field)) }, from: stored(row) }));
  const text = sql`(select current_setting(${NEW_VALUES})::jsonb) -> input.n::text ->> ${literal(index)}`;
  return systemCall('try_cast', text, ofItsType);
}

/** One call's row of `judgementQuery`, where there are approval rules. A create has no id yet. */
export interface Judged {
  readonly n: number;
  readonly id: string;
  readonly passes: readonly boolean[];
}

/** Fails unless every call passes the guards. It takes `old` from the table, and `new` from what was kept. */
export function judgementQuery(judgement: Judgement): Node {
  const { table, action, guards } = judgement;
  const [old, kept, fields] = [rowOf(table), alias(), newFields(judgement)];
  function bind(node: Node): Node | undefined {
    if (!isOfNew(node)) return node === OLD_ROW ? old : undefined;
    const { name, type } = node.field;
    return fieldOf(kept, { name, type, column: `v${fields.findIndex((field) => field.name === name)}` });
  }
  const bound = (condition: Node): Node => overAllRows(replace(condition, bind));
  const checks = guardChecks(table, guards, action, bound);
  const passes = ruleVerdicts(guards.filter(isApprovalRule), action, bound);
  const verdicts = passes && { n: sql`input.n`, id: action === 'create' ? literal('') : idText(old), passes };
  const values = Object.fromEntries(fields.map((field, index) => [`v${index}`, keptValue(table, field, index)]));
  const judged = select({
    columns: { refused: refuse(firstFailure(...checks)), ...verdicts },
    ...(action !== 'create' && { from: stored(old), where: hasKey(old) }),
    offset: ZERO,
  });
  return sql`select judged.* from (${CALLS}) input, lateral ${select({ columns: values, offset: ZERO })} ${kept}, lateral ${judged} judged`;
}

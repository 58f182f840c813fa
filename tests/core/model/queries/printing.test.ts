import { parseSync } from 'libpg-query';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ExpressionError } from '../../../../services/core/model/expressions/errors.js';
import { text } from '../../../support/fields.js';
import { openCore } from '../../../support/index.js';
import { Dice } from '../../data/policy/dice.js';
import { EFFORT, SEED } from '../../data/policy/worlds.js';
import { statementFor } from './run.js';

let core: any;
beforeAll(async () => {
  core = await openCore({ name: 'shop', tables: [{ name: 'things', fields: [text('title')] }] });
});
afterAll(() => core.database.close());

const lines = (block: string) => block.trim().split(/\s*[;\n]\s*/);
const LEAVES = ['c0', 'c0', '1', '-2', 'null', 'true', "'it''s'", "'a\\'", "'$1 /* --'", "E'\\n é'", 'current_date'];
/** Each `_` is an expression, with or without brackets. */
const FORMS = lines(`
  _ + _; _ - _; _ * _; _ ^ _; _ || _; _ -> _; _ = _; _ <> _; _ < _; - _; @ _; not _; _ and _; _ or _; _ is null
  _ is not true; _ is distinct from _; _ between _ and _; _ not between symmetric _ and _; _ in (_, _); _ not in (_)
  _ like _; _ not ilike _ escape _; _ ~ _; _ = any (array[_, _]); _::text; _::numeric(5, 2); _::int[]; _ collate "C"
  _ at time zone _; (_)[_]; (_)[_:]; (_, _) < (_, _); case _ when _ then _ end; case when _ then _ else _ end
  coalesce(_, _); nullif(_, _); least(_, _); lpad(_, _, _); extract(year from _); substring(_ from _ for _)
  make_interval(days => _); count(distinct _); string_agg(_, _ order by _ + c0 desc nulls last) filter (where _)
  mode() within group (order by _); sum(_) over (partition by _ order by _ rows between _ preceding and current row)
  rank() over (order by _ groups between unbounded preceding and _ following exclude ties)
  exists (select _ where _); _ in (select _); _ > all (select _ union all select _); array(select distinct _ limit _)
  (select _ group by distinct rollup (c0 + _, c0 * _), cube (c0 - _), () having _)
  (select _ except (select _ intersect all select _)); (select distinct on (c0 / _) _ order by c0 % _ offset _)`);

function expression(dice: Dice, depth: number): string {
  if (depth === 0 || dice.oneIn(5)) return dice.pick(...LEAVES);
  const written = dice.pick(...FORMS).replace(/\b_\b/g, () => expression(dice, depth - 1));
  return dice.oneIn(2) ? `(${written})` : written;
}

const SIZE_CHECKS = ['bounded', 'small_count', 'short_text'];
const SPELLING = /^(location|funcformat|row_format)$|list_(start|end)$/;

/** Without what the compiler adds on purpose: schemas, labels, and the calls that limit a value or hide a column. */
function essence(key: string, node: any): unknown {
  if (SPELLING.test(key) || node?.String?.sval === 'pg_catalog') return undefined;
  if (Array.isArray(node)) return node.filter((item) => item?.String?.sval !== 'pg_catalog');
  if (node?.ColumnRef) return node.ColumnRef.fields.at(-1);
  if (node?.ResTarget) return essence(key, node.ResTarget.val);
  if (SIZE_CHECKS.includes(node?.FuncCall?.funcname.at(-1).String.sval)) return essence(key, node.FuncCall.args[0]);
  if (node?.MinMaxExpr?.op === 'IS_GREATEST') return essence(key, node.MinMaxExpr.args[0]);
  if (node?.subLinkType === 'ANY_SUBLINK') return { ...node, operName: node.operName ?? [{ String: { sval: '=' } }] };
  return key === 'kind' && /LIKE/.test(node) ? 'AEXPR_OP' : node;
}

function firstColumn(statement: string) {
  let select = (parseSync(statement).stmts![0]!.stmt as any).SelectStmt;
  // Constants that could fail are tested by a select around the query.
  if (select.whereClause) select = select.fromClause[0].RangeSubselect.subquery.SelectStmt;
  return JSON.parse(JSON.stringify(select.targetList[0], essence));
}

function printed(query: string) {
  try {
    return statementFor(core, query).text;
  } catch (error) {
    if (error instanceof ExpressionError) return undefined;
    throw new Error(`Crashed on ${query.slice(0, 300)}`, { cause: error });
  }
}

test('what is printed parses to the tree that was written', () => {
  const dice = Dice.seeded(SEED);
  let compared = 0;
  for (let run = 0; run < 1500 * EFFORT; run++) {
    const query = `select ${expression(dice, 3)} as c0 from (select 1 as c0) t`;
    const statement = printed(query);
    if (statement === undefined) continue;
    expect(firstColumn(statement), query).toEqual(firstColumn(query));
    compared++;
  }
  expect(compared).toBeGreaterThan(700 * EFFORT);
});

const QUERIES = lines(`
  with recursive r ( n ) as ( select 1 union all select n + 1 from r ) select * , r . * from r order by 1 limit 2
  select distinct on ( title ) t . title , count ( * ) over w from things t window w as ( order by id ) fetch first 1 row only
  select to_json ( u ) , ( u ) . n from things natural left join unnest ( array [ 1 ] , null ) with ordinality u ( n )
  select ( values ( 1 ) ) , id :: text from things a full join things b using ( id ) group by grouping sets ( ( id , 2 ) , ( ) )
  select * from rows from ( jsonb_to_record ( '{}' ) ) as x ( a int ) , lateral ( table things ) y where ( a , 1 ) in ( select 1 , 2 )
  select format ( '%s' , interval '1' day ) , row ( ) is null , 0x1f , 1_0.5e3 , - 1 from public . things union select`).map(
  (query) => query.split(' '),
);

test('a query with words dropped, added or swapped is refused with a reason, or printed as one statement', () => {
  const dice = Dice.seeded(SEED);
  const words = QUERIES.flat();
  let accepted = 0;
  for (let run = 0; run < 4000 * EFFORT; run++) {
    const query = [...dice.pick(...QUERIES)];
    do
      query.splice(
        dice.pick(...query.keys()),
        dice.pick(0, 1, 1, 2, 3),
        ...(dice.oneIn(2) ? [dice.pick(...words)] : []),
      );
    while (query.length > 0 && dice.oneIn(3));
    const statement = printed(query.join(' '));
    if (statement === undefined) continue;
    expect(() => parseSync(statement), query.join(' ')).not.toThrow();
    accepted++;
  }
  expect(accepted).toBeGreaterThan(100 * EFFORT);
});

const nested = (form: string, depth: number, inmost = '1'): string =>
  depth === 0 ? inmost : nested(form, depth - 1, form.replace(/\b_\b/, inmost));
const chained = (count: number, step: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => step(index));

test.each(
  Object.entries({
    brackets: `select ${'('.repeat(9900)}1${')'.repeat(9900)} + nothing`,
    additions: `select 1${'+1'.repeat(9900)}`,
    negations: `select ${'not '.repeat(5000)}true`,
    casts: `select 1${'::int'.repeat(4000)}`,
    arrays: `select array${'['.repeat(9900)}${']'.repeat(9900)}`,
    subqueries: `select ${nested('(select _)', 2000)}`,
    unions: `select${' union select'.repeat(1500)}`,
    joins: `select from things${' join things using(id)'.repeat(900)}`,
    tables: `select from ${chained(1500, (index) => `things t${index}`)}`,
    stars: `select * from ${nested('(select *, * from _ t)', 25, 'things')} t`,
    'doubled columns': `select * from ${nested('(select id + id as id from _ t)', 25, 'things')} t`,
    'doubled queries': `with q0 as (select 1 as n), ${chained(300, (at) => `q${at + 1} as (select a.n + b.n as n from q${at} a, q${at} b)`)} table q300`,
    'doubled rows': `select * from ${nested('(select to_json(t) as a, to_json(t) as b from _ t)', 22, 'things')} t`,
    betweens: `select ${nested('(_ between true and true)', 20, 'true')}`,
    'symmetric betweens': `select ${nested('(true between symmetric true and _)', 20, 'true')}`,
    lists: `select ${nested('(_ in (b, not b))', 20, 'b')} from (select true as b) t`,
    'tests for rows': `select ${nested('(false or exists (select from things where _))', 16, 'true')}`,
    'inlined queries': `with q0 as (select), ${chained(14, (at) => `q${at + 1} as not materialized (select from q${at} a, q${at} b)`)} table q14`,
    'tests through queries': `with q0 as (select), ${chained(16, (at) => `q${at + 1} as (select where exists (table q${at}))`)} table q16`,
    'chained queries': `with q0 as (select), ${chained(200, (at) => `q${at + 1} as (select from q${at})`)} table q200`,
    extremes: `select from ${nested('(select max(id) as id from (select id from _ a union all select 1) b)', 14, 'things')} t`,
    'repeated windows': `select ${chained(900, () => 'rank() over w')} window w as (order by ${chained(3000, () => '1')})`,
  }),
)('too many %s are refused, and the parser still works', (_name, query) => {
  for (let round = 0; round < 3; round++) expect(() => statementFor(core, query)).toThrow(ExpressionError);
  expect(printed('select 1')).toBe('select 1 as "c0"');
});

test.each(
  Object.entries({
    'a list': `select 1 from things where id in (${chained(3000, String)})`,
    'a chain of queries': `with q0 as (table things), ${chained(40, (at) => `q${at + 1} as (select * from q${at})`)} table q40`,
    'a chain of shared queries': `with q0 as (select), ${chained(40, (at) => `q${at + 1} as (select from q${at} a, q${at} b)`)} table q40`,
    'a row of subqueries': `select ${chained(200, (at) => `exists (select from things where id = ${at})`)}`,
  }),
)('%s can be long', (_name, query) => expect(printed(query)).toContain('select'));

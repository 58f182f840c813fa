import type pg from 'pg';
import { range, type Row } from './rows.js';
import type { Workload } from './workload.js';

const LINES = 'lines l join invoices i on i.id = l.invoice where l.deleted_at is null and i.deleted_at is null';
const LOOK_UPS = 200;

/** SQL over the tenants' tables. Where it takes an id, that is one of an invoice with lines that the caller sees. */
export const QUESTIONS: Readonly<Record<string, (id: string) => string>> = {
  'look-up': (id) => `select id::text, title from invoices where deleted_at is null and id = ${id}`,
  'look-up with a join': (id) => `select l.title, i.title as invoice from ${LINES} and i.id = ${id} order by l.id`,
  join: () => `select i.organisation::text, count(*)::int from ${LINES} group by 1 order by 2 desc, 1 limit 20`,
  'join with arithmetic': () => `select count(*)::int from ${LINES} and l.id % 7 = 0 and i.id / 2 > 10`,
  window: () =>
    `select title from (select id, title, row_number() over (partition by organisation order by id desc) as place
      from invoices where deleted_at is null) ranked where place <= 3 order by id limit 20`,
};

/** The right answers are PostgreSQL's own, on a connection that has run `session`. */
export async function questionWorkload(
  pool: pg.Pool,
  session: string,
  sqlFor: (id: string) => string,
): Promise<Workload> {
  const client = await pool.connect();
  const answers = new Map<string, Row[]>();
  try {
    await client.query(session);
    const { rows } = await client.query<{ id: string }>('select distinct invoice as id from lines order by 1');
    for (const place of range(0, LOOK_UPS)) {
      const text = sqlFor(rows[Math.floor((place * rows.length) / LOOK_UPS)]!.id);
      if (!answers.has(text)) answers.set(text, (await client.query<Row>(text)).rows);
    }
  } finally {
    client.release(true);
  }
  const texts = [...answers.keys()];
  return {
    tool: 'query',
    sql: '',
    call(draw) {
      const text = texts[draw % texts.length]!;
      return { args: { sql: text }, text, values: [], expected: () => answers.get(text)! };
    },
  };
}

import { afterAll, beforeAll, expect, test } from 'vitest';
import { text } from '../../../support/fields.js';
import { openCore } from '../../../support/index.js';
import { statementFor } from './run.js';

const staff = {
  name: 'staff',
  fields: [
    { name: 'pay', type: 'integer' },
    { name: 'grade', type: 'integer' },
    text('note'),
    { ...text('code'), unique: true },
  ],
  indexes: [
    { name: 'by_pay', fields: ['pay'] },
    { name: 'by_live_grade', fields: ['grade'], where: 'deleted_at is null' },
    { name: 'by_deleted_grade', fields: ['grade'], where: 'deleted_at is not null' },
  ],
};

let core: any;
beforeAll(async () => {
  core = await openCore({ name: 'firm', tables: [staff] });
  await core.database.query(`
    insert into staff (id, pay, grade, note, code) select i, 100 + i, 100 + i, i, i from generate_series(1, 5000) i;
    update staff set pay = 29, grade = 29, note = 'secret', code = 'gone', deleted_at = now() where id = 999;
    analyze`);
});
afterAll(() => core.database.close());

const FINDS = ['true', 'id = 999', 'pay = 29', 'grade = 29', "code = 'gone'", '(grade = 29 or pay = 29 or id = 999)'];
const FAILS = ['1 / (pay - 29) = 1', 'note::int = 0', 'pay = 1 / (grade - 29)', "note like 'secre\\'"];
const SCANS = ['seqscan', 'indexscan', 'bitmapscan'];

test.each(SCANS)('with no rule and so no fence, a deleted row fails nothing in a %s', async (scan) => {
  await core.database.transaction(async (transaction: any) => {
    for (const other of SCANS) await transaction.query(`set local enable_${other} = ${other === scan}`);
    for (const condition of FINDS.flatMap((finds) => FAILS.map((fails) => `${fails} and ${finds}`))) {
      const statement = statementFor(core, `select id from staff where ${condition}`);
      expect(await transaction.query(statement.text, statement.values), condition).toEqual([]);
    }
  });
});

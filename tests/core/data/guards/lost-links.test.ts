import { expect, test } from 'vitest';
import { link, text } from '../../../support/fields.js';
import { clientOf, guard, refused, useCores } from './shop.js';

const links = (name: string, table: string) => link(name, table, { relationType: 'many-to-many' });
const inGroup = link('group', 'groups', { onDelete: 'cascade' });
const app = {
  name: 'shop',
  tables: [
    { name: 'groups', fields: [text('name')] },
    { name: 'tags', fields: [inGroup] },
    {
      name: 'orders',
      fields: [inGroup, links('tags', 'tags'), text('owner', { default: 'ann' })],
      rowLevelPermissions: { read: { when: 'owner = caller.id' } },
      guards: [guard('update', 'cardinality(new.tags) > 0', 'Keep a tag.')],
    },
    {
      name: 'people',
      primaryKey: { type: 'uuid' },
      fields: [links('friends', 'people')],
      guards: [guard('update', 'cardinality(new.friends) > 0', 'Keep a friend.')],
    },
    { name: 'audits', aiAccess: false, fields: [links('tags', 'tags')], guards: [guard('update', false, 'Audited.')] },
  ].map((table) => ({ aiAccess: true, ...table })),
};

const { ann, cores, onOtherCore, queuedBehind } = useCores(app);
const NO_TAG = refused('Keep a tag.');
const HIDDEN = refused(
  'Deleting this tags record would also change records that you may not change. Ask someone who may.',
);

/** An order, then its tags. */
async function tagged(count: number, data = {}) {
  const tags = [];
  while (tags.length < count) tags.push(await ann.add('tags', data));
  return [await ann.add('orders', { tags }), ...tags] as [string, string, string];
}

test('a record is judged without all the links that a cascade takes, unless it goes too', async () => {
  const group = await ann.add('groups');
  const [order] = await tagged(2, { group });
  expect(await ann.remove('groups', group)).toMatchObject(NO_TAG);
  await ann.update('orders', order, { group });
  expect(await ann.remove('groups', group)).toMatchObject({ deleted: true });
});

test('a link within one table counts, and a link to the record itself does not', async () => {
  const friend = await ann.add('people');
  await ann.update('people', friend, { friends: [friend] });
  const fan = await ann.add('people', { friends: [friend] });
  expect(await ann.remove('people', friend)).toMatchObject(refused('Keep a friend.'));
  await ann.update('people', fan, { friends: [fan] });
  expect(await ann.remove('people', fan)).toMatchObject({ deleted: true });
});

test('the guards of a table without aiAccess bind an AI client', async () => {
  const tag = await ann.add('tags');
  await clientOf(() => cores[0], 'ann', 'member', { origin: { surface: 'api' } }).add('audits', { tags: [tag] });
  expect(await ann.remove('tags', tag)).toMatchObject(refused('Audited.'));
});

test('of two deletes that race for the last links, the second is refused', async () => {
  const [order, first, second] = await tagged(2);
  const results = await queuedBehind(
    `select from orders where id = ${order} for update`,
    () => ann.remove('tags', first),
    () => onOtherCore.remove('tags', second),
  );
  expect(results).toMatchObject([{ deleted: true }, NO_TAG]);
});

test('a delete sees a link that was made while it waited', async () => {
  const [order, tag] = [await ann.add('orders'), await ann.add('tags')];
  const results = await queuedBehind(
    `select from tags where id = ${tag} for update`,
    () => ann.update('orders', order, { tags: [tag] }),
    () => onOtherCore.remove('tags', tag),
  );
  expect(results).toMatchObject([{ record: { tags: [tag] } }, NO_TAG]);
});

test.each([
  ['deleted', 'deleted_at = now()', { deleted: true }],
  ['hidden', "owner = 'bo'", HIDDEN],
])('no guard judges a record that is %s while the delete waits for it', async (_name, change, expected) => {
  const [order, tag] = await tagged(1);
  const results = await queuedBehind(`update orders set ${change} where id = ${order}`, () => ann.remove('tags', tag));
  expect(results).toMatchObject([expected]);
});

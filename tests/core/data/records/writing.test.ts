import { describe, expect, test } from 'vitest';
import { failure, useLibrary, where } from './library.js';

const library = useLibrary();
const { call, add, read, sql } = library;

describe('values', () => {
  test('null clears a field, a missing one is kept, and a required one refuses null', async () => {
    const id = await add('authors', { name: 'Nil', phone: '555', fax: '777' });
    expect((await call('authors_update', { id, data: { fax: null } })).record).toMatchObject({
      phone: '555',
      fax: null,
    });
    expect((await call('authors_update', { id, clear: ['phone'] })).record).toMatchObject({ name: 'Nil', phone: null });
    const found = await call('authors_list', {
      filter: [where('id', 'eq', id), where('fax', 'eq', null)],
      count: true,
    });
    expect(found.total).toBe(1);
    expect(await call('authors_update', { id, data: { name: null } })).toMatchObject(failure('invalid_input', 'name'));
    expect(await call('authors_create', { data: {} })).toMatchObject(failure('invalid_input', 'name'));
  });

  test.each([
    [{ author: { connect: [4] } }, 'author'],
    [{ titel: 'x' }, 'titel'],
    [{ shelves: { connect: [4] } }, 'shelves'],
    [{ reviews: ['1'] }, 'reviews'],
    [{ id: '77' }, 'id'],
    [{ created_at: '2020-01-01T00:00:00Z' }, 'created_at'],
    [{ deleted_at: '2020-01-01T00:00:00Z' }, 'deleted_at'],
    [{ margin: 1 }, 'margin'],
    [{ blurb: 'a\0b' }, undefined],
  ])('update refuses %j and changes nothing', async (data, field) => {
    const id = await add('books', { title: 'steady' });
    const before = await read('books', id);
    expect(await call('books_update', { id, data: { copies: 1, ...data } })).toMatchObject(
      failure('invalid_input', field),
    );
    expect(await read('books', id)).toEqual(before);
  });

  test.each([[''], [[]], [null], [undefined]])('an id of %j changes no row', async (id) => {
    expect(await call('books_update', { id, data: { title: 'all' } })).toMatchObject(failure('invalid_input', 'id'));
    expect(await call('books_delete', { id })).toMatchObject(failure('invalid_input', 'id'));
  });

  test('a broken check is named, without the row that PostgreSQL quotes', async () => {
    const id = await add('books', { title: 'checked', private_note: 'sealed-words' }, 'admin');
    const result = await call('books_update', { id, data: { copies: -1 } });
    expect(result.error).toMatchObject({ code: 'invalid_input', message: expect.stringContaining('stock_is_real') });
    expect(JSON.stringify(result) + library.stack.logs()).not.toContain('sealed-words');
  });

  test('the sequence moves past an id that was given', async () => {
    await add('shelves', { id: '5000' });
    expect(Number(await add('shelves', {}))).toBeGreaterThan(5000);
  });
});

describe('relations', () => {
  test('hidden, deleted and missing targets fail alike', async () => {
    const [hidden, deleted] = [await add('shelves', {}, 'clerk'), await add('shelves', {})];
    await call('shelves_delete', { id: deleted });
    for (const [tool, dataFor] of [
      ['reviews_create', (shelf: string) => ({ shelf })],
      ['books_create', (shelf: string) => ({ title: 'x', shelves: [shelf] })],
    ] as const) {
      const results = await Promise.all(
        [hidden, deleted, '999999'].map((shelf) => call(tool, { data: dataFor(shelf) })),
      );
      expect(results[0]).toMatchObject(failure('invalid_input'));
      expect(results).toEqual(Array(3).fill(results[0]));
    }
  });

  test('replacing links keeps those that the caller cannot see', async () => {
    const [mine, next, theirs] = [
      await add('shelves', {}),
      await add('shelves', {}),
      await add('shelves', {}, 'clerk'),
    ];
    const id = await add('books', { title: 'linked', shelves: [mine, theirs] }, 'admin');
    expect((await call('books_update', { id, data: { shelves: [next] } })).record.shelves).toEqual([next]);
    expect((await read('books', id)).shelves).toEqual([next, theirs]);
  });

  test('a delete restricts, clears and cascades, with a change row for each record', async () => {
    const author = await add('authors', { name: 'Busy' });
    const book = await add('books', { title: 'doomed', author });
    const [prequel, review] = [await add('books', { title: 'prequel', sequel: book }), await add('reviews', { book })];
    expect(await call('authors_delete', { id: author })).toMatchObject(failure('conflict'));
    expect(await call('books_delete', { id: book })).toEqual({ id: book, deleted: true });
    expect([await read('books', book), await read('reviews', review), (await read('books', prequel)).sequel]).toEqual([
      undefined,
      undefined,
      null,
    ]);
    const changes = await sql(`select table_name, record_id, operation from system.record_changes
      where call_id = (select call_id from system.record_changes order by id desc limit 1) order by id`);
    expect(changes.map((change) => Object.values(change).join(' '))).toEqual([
      `books ${prequel} update`,
      `reviews ${review} delete`,
      `books ${book} delete`,
    ]);
    expect(await call('authors_delete', { id: author })).toMatchObject({ deleted: true });
  });

  test("a cascade needs the caller's rights on each child", async () => {
    const book = await add('books', { title: 'guarded' });
    const reviews = [await add('reviews', { book }), await add('reviews', { book }, 'clerk')];
    expect(await call('books_delete', { id: book })).toMatchObject(failure('forbidden'));
    for (const id of reviews) expect(await read('reviews', id)).toMatchObject({ book });
  });
});

describe('onlyIf', () => {
  test('lets exactly one of many concurrent claims through', async () => {
    const id = await add('books', { title: 'contested', copies: 1 });
    const claim = { id, data: { copies: 0 }, onlyIf: [where('copies', 'eq', '1')] };
    const results = await Promise.all(Array.from({ length: 12 }, () => call('books_update', claim)));
    expect(results.map(({ error }) => error?.code ?? 'won').sort()).toEqual([
      ...Array(11).fill('precondition_failed'),
      'won',
    ]);
  });

  test('guards a delete, and knows no hidden field', async () => {
    const id = await add('books', { title: 'kept' });
    expect(await call('books_delete', { id, onlyIf: [where('title', 'eq', 'other')] })).toMatchObject(
      failure('precondition_failed'),
    );
    expect(await call('books_delete', { id, onlyIf: [where('margin', 'isNull')] })).toMatchObject(
      failure('invalid_input'),
    );
    expect(await call('books_delete', { id, onlyIf: [where('title', 'eq', 'kept')] })).toMatchObject({ deleted: true });
  });
});

describe('idempotencyKey', () => {
  test("repeats the first reply, conflicts on other data, and is each caller's own", async () => {
    const args = { data: { name: 'Once' }, idempotencyKey: 'k-17' };
    const [first, ...repeats] = await Promise.all(Array.from({ length: 6 }, () => call('authors_create', args)));
    expect(repeats).toEqual(Array(5).fill(first));
    expect(await call('authors_create', { ...args, data: { name: 'Twice' } })).toMatchObject(
      failure('conflict', 'idempotencyKey'),
    );
    expect((await call('authors_create', args, 'clerk')).record.id).not.toBe(first.record.id);
    expect(await sql(`select from authors where name in ('Once', 'Twice')`)).toHaveLength(2);
  });

  test('is not used up by a failed write', async () => {
    expect(await call('books_create', { data: { title: 'x', copies: -1 }, idempotencyKey: 'k-18' })).toMatchObject(
      failure('invalid_input'),
    );
    expect(
      (await call('books_create', { data: { title: 'x', copies: 1 }, idempotencyKey: 'k-18' })).record.copies,
    ).toBe(1);
  });
});

describe('batch', () => {
  const callsFor = (name: string, copies = 1) => [
    { tool: 'lib_authors_create', arguments: { data: { name } } },
    { tool: 'lib_books_create', arguments: { data: { title: name, author: { $result: 0 } } } },
    { tool: 'lib_books_update', arguments: { id: { $result: 1 }, data: { copies } } },
  ];
  const stored = (name: string) => sql('select from authors where name = $1', [name]);

  test('passes ids on, and gives each write its own call', async () => {
    const { results } = await call('batch', { calls: callsFor('Batched'), returnRecords: true });
    expect(results[2].record).toMatchObject({ author: results[0].record.id, copies: 1 });
    const changes = await sql('select call_id from system.record_changes order by id desc limit 3');
    expect(new Set(changes.map(({ call_id }) => call_id)).size).toBe(3);
  });

  test('writes nothing when one call fails, or in a dry run', async () => {
    expect((await call('batch', { calls: callsFor('Failed', -1) })).error.message).toMatch(/^Call 2 failed/);
    expect(await call('batch', { calls: callsFor('Rehearsed'), dryRun: true })).toMatchObject({
      dryRun: true,
      results: { length: 3 },
    });
    expect([await stored('Failed'), await stored('Rehearsed')]).toEqual([[], []]);
  });

  const books = (title: string, more: (n: number) => object) =>
    [0, 1, 2, 3].map((n) => ({ tool: 'lib_books_create', arguments: { data: { title, ...more(n) } } }));

  test('like creates keep their order, and each has its own change row', async () => {
    const calls = [callsFor('Prolific')[0], ...books('Like', (copies) => ({ copies, author: { $result: 0 } }))];
    const [author, ...made] = (await call('batch', { calls, returnRecords: true })).results.map(
      ({ record }: any) => record,
    );
    expect(made).toMatchObject(
      [0, 1, 2, 3].map((n) => ({ id: String(+made[0].id + n), copies: n, author: author.id })),
    );
    const changes = await sql(`select distinct call_id from system.record_changes where after->>'title' = 'Like'`);
    expect(changes).toHaveLength(4);
  });

  test('like creates each keep their own links, in the record and in its change row', async () => {
    const shelves = [await add('shelves', { name: 'even' }), await add('shelves', { name: 'odd' })];
    const { results } = await call('batch', {
      calls: books('Shelved', (n) => ({ shelves: [shelves[n % 2]] })),
      returnRecords: true,
    });
    const wanted = [...shelves, ...shelves].map((id) => ({ shelves: [id] }));
    expect(results.map(({ record }: any) => record)).toMatchObject(wanted);
    expect(
      await sql(
        `select after->'shelves' as shelves from system.record_changes where after->>'title' = 'Shelved' order by id`,
      ),
    ).toEqual(wanted);
  });

  test('like creates may refer to each other', async () => {
    const calls = books('Series', (n) => ({ sequel: n === 0 ? null : { $result: n - 1 } }));
    const made = (await call('batch', { calls, returnRecords: true })).results.map(({ record }: any) => record);
    expect(made.map(({ sequel }: any) => sequel)).toEqual([null, ...made.slice(0, 3).map(({ id }: any) => id)]);
  });

  test.each([-1, 'many'])('among like creates, the one with %s copies is named and none is stored', async (bad) => {
    const { error } = await call('batch', { calls: books('Spoilt', (n) => ({ copies: n === 2 ? bad : n })) });
    expect(error).toMatchObject({ code: 'invalid_input', message: expect.stringMatching(/^Call 2 failed/) });
    expect(await sql(`select from books where title = 'Spoilt'`)).toEqual([]);
  });
});

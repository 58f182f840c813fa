import { describe, expect, onTestFinished, test } from 'vitest';
import { startStack } from '../../../support/index.js';
import { failure, LIBRARY, useLibrary, where } from './library.js';

const library = useLibrary();
const { call, add, sql } = library;

const MARK = '…[cut: not the whole value]';
const STORY = Array.from({ length: 9000 }, (_, index) => `${index} "é"🐙\n`).join('');
const bytesOf = (result: unknown) => Buffer.byteLength(JSON.stringify(result));

async function rest(id: string, field: string, offset: number | undefined) {
  let text = '';
  while (offset !== undefined) {
    const result = await call('books_read', { id, fields: [field], offset });
    expect(bytesOf(result)).toBeLessThanOrEqual(32_768);
    expect(result.part.isWellFormed()).toBe(true);
    text += result.part;
    offset = result.nextOffset;
  }
  return text;
}

describe('a long record', () => {
  test('is cut in a write and a read, which say where to go on, and the parts make up the whole', async () => {
    const extra = { story: STORY };
    const created = await call('books_create', { data: { title: 'long', blurb: STORY, extra } });
    const { id } = created.record;
    const read = await call('books_read', { id });
    expect(read).toEqual(created);
    expect(bytesOf(read)).toBeLessThanOrEqual(32_768);
    expect(bytesOf(read)).toBeGreaterThan(32_000);
    expect(read.record).toMatchObject({ title: 'long', _truncated: ['blurb', 'extra'] });
    for (const [field, whole] of Object.entries({ blurb: STORY, extra: JSON.stringify(extra) })) {
      const offset = Number(new RegExp(`(\\d+) for ${field}`).exec(read.note)![1]);
      expect(read.record[field].replace(MARK, '') + (await rest(id, field, offset))).toBe(whole);
    }
    expect(await rest(id, 'blurb', 0)).toBe(STORY);
    expect((await library.stack.trpc('member').tables.books.read.query({ id })).record).toMatchObject({ extra });
  });

  test('keeps its expansions as records', async () => {
    const author = await add('authors', { name: 'Wordy' });
    await sql(
      `insert into books (title, blurb, author) select 'b', repeat('x', 3000), $1 from generate_series(1, 40)`,
      [author],
    );
    const result = await call('authors_read', { id: author, expand: ['books'] });
    expect(bytesOf(result)).toBeLessThanOrEqual(32_768);
    expect(result.record._truncated).toEqual(['books']);
    expect(result.record.books[0]).toMatchObject({ title: 'b', blurb: expect.stringContaining(`x${MARK}`) });
  });

  test('offset needs one readable field and a place within it', async () => {
    const id = await add('books', { title: 'short' });
    for (const args of [
      { offset: 1 },
      { offset: 1, fields: ['title', 'blurb'] },
      { offset: -1, fields: ['title'] },
      { offset: 6, fields: ['title'] },
      { offset: 0, fields: ['private_note'] },
    ]) {
      expect(await call('books_read', { id, ...args })).toMatchObject(failure('invalid_input'));
    }
    for (const offset of [0, null]) expect((await call('books_read', { id, offset })).record.title).toBe('short');
  });
});

test('a batch fits as a whole, and keeps every result', async () => {
  const create = { tool: 'lib_books_create', arguments: { data: { title: 'batched', blurb: 'y'.repeat(5000) } } };
  const result = await call('batch', { calls: Array.from({ length: 50 }, () => create), returnRecords: true });
  expect(bytesOf(result)).toBeLessThanOrEqual(32_768);
  expect(result.results).toMatchObject(Array.from({ length: 50 }, () => ({ record: { _truncated: ['blurb'] } })));
});

test('no cut text, JSON or list of links can be written back, even edited or to another record', async () => {
  const id = await add('books', { title: 'guarded', blurb: STORY, extra: [STORY, STORY] });
  await sql(`insert into shelves (name, owner) select 's', 'token:member' from generate_series(1, 501)`);
  await call('books_update', { id, data: { shelves: Array.from({ length: 501 }, (_, index) => String(index + 1)) } });
  const [listed] = (await call('books_list', { filter: [where('id', 'eq', id)] })).records;
  const { record } = await call('books_read', { id });
  const changes = await sql('select id from system.record_changes');
  const refused = { error: { code: 'invalid_input', message: expect.stringContaining('would lose the rest') } };
  for (const data of [
    { blurb: listed.blurb },
    { extra: listed.extra },
    { shelves: listed.shelves },
    { blurb: `Edited. ${record.blurb} More.` },
    { extra: record.extra },
  ]) {
    expect(await call('books_update', { id, data })).toMatchObject(refused);
    const calls = [{ tool: 'lib_books_create', arguments: { data: { title: 'copy', ...data } } }];
    expect(await call('batch', { calls })).toMatchObject(refused);
  }
  expect(await sql('select id from system.record_changes')).toEqual(changes);
});

test('the setting bounds pages, even of one record, and leaves tRPC its 64 KB', async () => {
  const stack = await startStack({ app: LIBRARY, env: { MCP_MAX_RESULT_BYTES: '8192' } });
  try {
    await stack.sql(`insert into books (title, blurb) select 't', repeat('名', 3900) from generate_series(1, 9)`);
    const page = await stack.call('member', 'lib_books_list', {});
    expect(bytesOf(page)).toBeLessThanOrEqual(8192);
    expect(page).toMatchObject({ records: [{ id: '1', _truncated: ['blurb'] }], nextCursor: expect.any(String) });
    expect((await stack.trpc('member').tables.books.list.query({})).records).toHaveLength(5);
  } finally {
    await stack.stop();
  }
});

test('a list says how to get a cut value, and gives it in parts where there is no read tool', async () => {
  const tables = [{ name: 'logs', aiAccess: { operations: ['list'] }, fields: [{ name: 'body', type: 'long-text' }] }];
  const stack = await startStack({ app: { name: 'site', tables } });
  onTestFinished(() => stack.stop());
  await stack.sql(`insert into logs (body) values ('short'), ($1)`, [STORY]);
  const list = (args: object) => stack.call('member', 'site_logs_list', args);
  const page = await list({});
  expect(page).toMatchObject({ records: [{}, { _truncated: ['body'] }], note: expect.stringContaining('valueOffset') });

  const one = { filter: [where('id', 'eq', '2')], fields: ['body'], limit: 1 };
  let text = '';
  for (let valueOffset = 0; valueOffset !== undefined;) {
    const result = await list({ ...one, valueOffset });
    expect(bytesOf(result)).toBeLessThanOrEqual(32_768);
    text += result.part;
    valueOffset = result.nextOffset;
  }
  expect(text).toBe(STORY);
  expect(await list({ ...one, limit: 2, valueOffset: 5 })).toMatchObject(failure('invalid_input'));
  expect(await list({ valueOffset: 0 })).toEqual(page);
});

import { startStack, type Stack } from '../../../support/index.js';
import { asAppFile } from './expressions.js';
import { ATTRIBUTE_VALUES, KINDS, POINTERS, tablesOf, type World } from './worlds.js';

export const queryAttributes = (worlds: Pick<World, 'index' | 'attributes'>[]) =>
  Object.fromEntries(
    worlds.flatMap(({ index, attributes }) =>
      attributes.map(({ name, query }) => [name + index, asAppFile({ query }, index)]),
    ),
  );

export async function setAttributes(stack: Stack, user: string, values: Record<string, unknown>) {
  for (const [name, value] of Object.entries(values)) {
    if (value) await stack.trpc('admin').admin.attributes.set.mutate({ user, name, value });
  }
}

/** One app that holds every world's tables, with their rows stored behind its back. */
export async function serveWorlds(worlds: World[], sections = {}, env = {}) {
  const attributes = {
    region: { type: 'text' },
    level: { type: 'text' },
    zones: { type: 'text[]' },
    ...queryAttributes(worlds),
  };
  const auth = { strategies: [{ type: 'emailAndPassword' }], roles: [{ name: 'clerk' }], attributes };
  const tables = worlds.flatMap((world) => asAppFile(tablesOf(world), world.index));
  const stack = await startStack({
    app: { name: 'p', auth, tables, ...sections },
    env: { MCP_TOOL_MODE: 'full', ...env },
  });
  for (const [role, values] of Object.entries(ATTRIBUTE_VALUES)) await setAttributes(stack, `token:${role}`, values);
  const inserts = worlds.flatMap(({ index, rows }) => {
    const links = rows.items!.flatMap(({ id, tags }) => tags.map((tag: string) => `(${id}, ${tag})`));
    const records = KINDS.map((kind) => {
      const columns = ['name', 'size', 'owner', POINTERS[kind]?.name].filter(Boolean).join();
      return `insert into ${kind}${index} (${columns}, deleted_at) select ${columns}, case when deleted then now() end
        from json_to_recordset('${JSON.stringify(rows[kind])}')
          as given(name text, size int, owner text, team int, origin int, deleted boolean)`;
    });
    return [...records, `insert into items${index}_tags values ${links.join()}`];
  });
  await stack.sql(`do $$ begin ${inserts.join(';')}; end $$`);
  return stack;
}

export const comparable = (result: unknown) =>
  JSON.parse(JSON.stringify(result), (key, value) => {
    if (key.endsWith('ted_at')) return 'stamp';
    // A score that is a sum comes as a decimal, and so as text.
    return /(^|\.)score$/.test(key) && value !== null ? Number(value) : value;
  });

/** For the message of a failure. */
export const describeWorld = (world: World) =>
  JSON.stringify({
    attributes: queryAttributes([world]),
    tables: asAppFile(tablesOf(world), world.index),
    rows: world.rows,
  });

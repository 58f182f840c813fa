import { expect, test } from 'vitest';
import { text } from '../support/fields.js';
import { appFile, freshDatabase, freshFolder, runCli } from '../support/index.js';
import { notes } from './workbench.js';

test.each([
  ['PostgreSQL', async () => ({ DATABASE_URL: await freshDatabase() })],
  ['the embedded database', async () => ({ POSTERN_DATA_DIR: freshFolder() })],
])('postern migrate plans, applies and refuses on %s', async (_, settings) => {
  const env = await settings();
  const migrate = (app: object, ...flags: string[]) => runCli(['migrate', appFile(app), ...flags], env);
  const first = notes([text('size'), text('old')]);
  const second = notes([{ name: 'size', type: 'integer' }]);

  expect((await migrate(first, '--plan')).stdout).toContain('create table "public"."notes"');
  expect((await migrate(first)).stdout).toMatch(/^Applied:.*create table notes.*add index on notes \(old, size\)/s);
  expect(await migrate(second, '--plan')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('to integer (destructive)'),
    stderr: expect.stringContaining('--allow-destructive'),
  });
  expect((await migrate(second, '--allow-destructive')).stdout).toContain('drop column notes.old');
  expect(await migrate(second)).toMatchObject({ code: 0, stdout: 'The database is up to date.\n' });
});

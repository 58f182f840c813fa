import { SetupError } from '../../../shared/errors.js';
import { log } from '../../../shared/log.js';
import { migrateApp } from '../database.js';

export async function run(appPath: string, options: { plan?: boolean; allowDestructive?: boolean }): Promise<void> {
  // The report says in plain text what the log would repeat.
  log.level = 'error';
  const { changes, notices, problems } = await migrateApp(appPath, options);
  if (changes.length > 0) console.log(options.plan ? 'Would apply:' : 'Applied:');
  else if (problems.length === 0) console.log('The database is up to date.');
  for (const { summary, destructive, statements } of changes) {
    console.log(`- ${summary}${destructive ? ' (destructive)' : ''}`);
    if (options.plan) for (const statement of statements) console.log(`    ${statement};`);
  }
  for (const notice of notices) console.log(`\n${notice}`);
  if (problems.length > 0) throw new SetupError(`\nIt cannot be applied as it is:\n${problems.join('\n')}`);
}

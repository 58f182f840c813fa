#!/usr/bin/env node
import { Command, Option } from 'commander';
import { AUDIT_OUTCOMES } from '../../shared/audit-event.js';
import { PosternError, SetupError } from '../../shared/errors.js';
import { declareAccessCommands } from './access-commands.js';
import { loadDotEnv } from './dot-env.js';
import { limitHeap } from './heap.js';
import { declareHelp } from './help.js';

const program = new Command('postern').description(
  'Turns one YAML app file into a governed MCP server over PostgreSQL',
);

/** Each command's file exports `run`, and is loaded only when asked for, so that no command pays for another's imports. */
function lazily(load: () => Promise<{ run(...args: never[]): unknown }>): (...args: unknown[]) => Promise<void> {
  return async (...args) => void (await (await load()).run(...(args as never[])));
}

program
  .command('dev [app]')
  .description('try an app on this machine, with generated tokens and reload on change; with no app, the example')
  .option('--seed <file>', 'rows for the tables that are empty, in YAML or JSON')
  .hook('preAction', limitHeap)
  .action(lazily(() => import('./commands/dev.js')));

program
  .command('start <app>')
  .description('run the core and a gateway together')
  .hook('preAction', limitHeap)
  .action(lazily(() => import('./commands/start.js')));

program
  .command('core <app>')
  .description('run the core, which owns the app file and the database')
  .hook('preAction', limitHeap)
  .action(lazily(() => import('./commands/core.js')));

program
  .command('gateway')
  .description('run an MCP gateway in front of a core')
  .addOption(new Option('--standalone', 'as `start` and `dev` run it, with Redis optional').hideHelp())
  .hook('preAction', limitHeap)
  .action(lazily(() => import('./commands/gateway.js')));

program
  .command('connect <url>')
  .description('bridge stdio to a running gateway, with the token in MCP_TOKEN')
  .action(lazily(() => import('./commands/connect.js')));

program
  .command('validate <app>')
  .description('report every error in an app file; needs no database')
  .action(lazily(() => import('./commands/validate.js')));

program
  .command('test <app>')
  .description("run the app file's tests on a throwaway embedded database")
  .option('--filter <text>', 'only the cases whose name has this text')
  .action(lazily(() => import('./commands/test.js')));

program
  .command('schema')
  .description('print the JSON Schema with which editors complete and check an app file')
  .action(lazily(() => import('./commands/schema.js')));

program
  .command('doctor [app]')
  .description("try everything that the settings name, and change nothing; a gateway's settings need no app")
  .action(lazily(() => import('./commands/doctor.js')));

program
  .command('migrate <app>')
  .description("bring the database's tables in line with an app file")
  .option('--plan', 'show the changes and apply none')
  .option('--allow-destructive [names...]', 'what may be converted or dropped: table, table.column or table:key')
  .action(lazily(() => import('./commands/migrate.js')));

program
  .command('types <app>')
  .description('print TypeScript types for the tRPC client')
  .option('--role <roles...>', 'the roles that its users have; admin by default')
  .action(lazily(() => import('./commands/types.js')));

program
  .command('introspect')
  .description('print an app file for the existing database at DATABASE_URL')
  .addOption(new Option('--expose <what>', 'offer every table to AI clients').choices(['read', 'all']))
  .option('--schema <names...>', 'only these schemas')
  .action(lazily(() => import('./commands/introspect.js')));

program
  .command('tools <app>')
  .description('show the MCP tools that each role will see, and their size')
  .option('--role <role>', 'only this role')
  .option('--json', 'print the whole definitions as JSON')
  .action(lazily(() => import('./commands/tools.js')));

program
  .command('query <app> <sql>')
  .description('run one SELECT under the rules of a role or a user; as an admin by default')
  .addOption(new Option('--role <role>', "as that role's token").conflicts('user'))
  .option('--user <user>', "a user's id or email")
  .option('--ai', 'show what their AI client would see')
  .option('--time-zone <zone>', "such as Europe/Paris; the app's by default")
  .option('--cursor <cursor>', 'go on from an earlier page')
  .option('--json', 'print the result as the tool gives it')
  .action(lazily(() => import('./commands/query.js')));

program
  .command('undo <app>')
  .description('preview taking back one change, one call, or what a caller did in a period')
  .option('--change <id>', 'an id from system.record_changes')
  .option('--call <id>', 'an id from system.ai_tool_calls; covers the calls that it caused too')
  .option('--from <id>', 'that call and all later ones by the same caller and client')
  .option('--caller <id>', 'a user id or email, or token:<role>; needs --since')
  .option('--client <client>', 'mcp, api, mcp:<client id>, api:<client id>, agent:<name>, undo or all')
  .option('--since <time>', 'such as 30m, 2h, 1d or 2027-01-31T09:00:00Z')
  .option('--until <time>', 'the end of the period; now by default')
  .option('--apply', 'do it')
  .option('--skip-conflicts', 'undo what can be undone, instead of nothing')
  .option('--expect <code>', 'with --apply, do exactly what the preview with this code showed, or nothing')
  .action(lazily(() => import('./commands/undo.js')));

program
  .command('pause <app>')
  .description('stop all that AI clients and agents write or send; reads go on')
  .option('--caller <id>', 'only those for this user id or email, service client or token:<role>')
  .action(lazily(() => import('./commands/pause.js')));

program
  .command('resume <app>')
  .description('lift the pause of everyone, or that of one caller')
  .option('--caller <id>', 'as it was given to pause')
  .action(lazily(() => import('./commands/resume.js')));

program
  .command('audit <app>')
  .description('print the calls and changes of the audit trail, oldest first')
  .addOption(new Option('--format <format>', 'CSV or JSON lines').choices(['csv', 'jsonl']).default('csv'))
  .option('--caller <id>', 'a user id or email, or token:<role>')
  .option('--client <id>', 'an OAuth client')
  .option('--tool <name>', 'a tool or a procedure')
  .option('--table <name>', 'the calls, queries and changes on one table')
  .addOption(new Option('--outcome <outcome>', 'how the call ended').choices(AUDIT_OUTCOMES))
  .option('--since <time>', 'such as 30m, 2h, 1d or 2027-01-31T09:00:00Z')
  .option('--until <time>', 'the end of the period; now by default')
  .action(lazily(() => import('./commands/audit.js')));

program
  .command('erase <app> <table> <id>')
  .description('preview removing a record for good, with its values in the audit trail, runs and stored results')
  .option('--apply', 'do it')
  .option('--keep-record', 'leave the record in its table, and erase only its history')
  .option('--mentions', 'also erase the calls and runs that only mention one of its values')
  .action(lazily(() => import('./commands/erase.js')));

declareAccessCommands(program);
declareHelp(program);

const LONG_RUNNING = ['dev', 'start', 'core', 'gateway', 'connect'];
program.hook('preAction', async (_program, command) => {
  if (!LONG_RUNNING.includes(command.name())) (await import('./command-output.js')).prepareCommandOutput();
});

try {
  loadDotEnv();
  await program.parseAsync();
} catch (error) {
  console.error(error instanceof SetupError || error instanceof PosternError ? error.message : error);
  process.exit(1);
}

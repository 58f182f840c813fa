import type { Knex } from 'knex';
import type { TransactionContext } from '../../data/context.js';
import { ERASED_FINGERPRINT } from '../../data/records/idempotency.js';
import { closeErased } from '../approvals/store.js';
import { isChangeOf } from './history.js';
import { ERASED, hasChosenKey, type EraseRequest, type Records, type TrailReport } from './model.js';
import type { Traces } from './traces.js';

const ERASED_REQUEST = 'A record in it was erased, and its values with that.';
const NAMED_MENTIONS = 20;
const UUID = '[0-9a-f]{8}-[0-9a-f-]{27}';

const erasedJson = (column: string): string => `case when ${column} is not null then '{"_erased": true}'::jsonb end`;
const erasedText = (column: string): string => `case when ${column} is not null then '${ERASED}' end`;

interface Trail {
  readonly title: string;
  /** SQL by which an operator can find a row. */
  readonly label: string;
  /** Each column that may hold values, with the SQL of what takes their place. */
  readonly columns: Readonly<Record<string, string>>;
}

/** By table. A test holds this to every column that Postern's own tables declare as a payload. */
export const TRAILS = {
  record_changes: {
    title: 'changes',
    label: `table_name || ' ' || record_id`,
    columns: { before: 'null', after: 'null' },
  },
  automation_runs: {
    title: 'runs',
    label: 'call_id',
    columns: { input: erasedJson('input'), output: erasedJson('output'), error: erasedText('error') },
  },
  automation_run_steps: {
    title: 'steps of runs',
    label: 'run_id',
    columns: { output: erasedJson('output'), error: erasedText('error') },
  },
  ai_tool_calls: {
    title: 'calls',
    label: 'id',
    columns: { input: erasedJson('input'), error_message: erasedText('error_message'), reason: erasedText('reason') },
  },
  idempotency_keys: {
    title: 'stored results',
    label: 'key',
    columns: { result: 'null', fingerprint: `'${ERASED_FINGERPRINT}'` },
  },
  approval_changes: {
    title: 'changes in requests for approval',
    label: 'request_id',
    columns: { before: 'null', after: 'null' },
  },
  approval_requests: {
    title: 'requests for approval',
    label: 'id',
    columns: {
      call: 'null',
      fingerprint: 'null',
      records: 'null',
      reason: `'${ERASED_REQUEST}'`,
      error: 'null',
      result: 'null',
    },
  },
  attributes: { title: "users' attributes", label: `name || ' of ' || user_id`, columns: { value: 'null' } },
  rejected_audit_events: { title: 'rejected audit events', label: 'id', columns: { event: erasedText('event') } },
} satisfies Record<string, Trail>;

type TrailName = keyof typeof TRAILS;

const SELDOM_USED: readonly TrailName[] = ['approval_changes', 'approval_requests', 'attributes'];

const textOf = (name: TrailName): string => `concat_ws(' ', ${Object.keys(TRAILS[name].columns).join(', ')})`;

/** The rows stay, so that who did what and when can still be told. Only the values go. */
export async function eraseFromTrails(
  context: TransactionContext,
  { keepRecord, mentions }: EraseRequest,
  groups: readonly Records[],
  traces: Traces,
): Promise<TrailReport[]> {
  const { core, transaction } = context;
  const { database } = core;
  const { knex } = database;
  const reports: TrailReport[] = [];

  /** Erases the rows of the record, and reports those that still mention it. */
  async function erase<Row>(
    name: TrailName,
    isOwn: Knex.Raw,
    returning: string = '1',
    instead?: object,
  ): Promise<Row[]> {
    const { title, label, columns } = TRAILS[name];
    const mentioning = traces.mentions(textOf(name));
    // Another record's images are its own history, and undo would write the gap back into it.
    const where = mentions && name !== 'record_changes' ? knex.raw('(?) or ?', [isOwn, mentioning]) : isOwn;
    const blanks = Object.fromEntries(Object.entries(columns).map(([column, blank]) => [column, knex.raw(blank)]));
    const rows = await transaction.query<Row>(
      database
        .systemTable(name)
        .where(where)
        .update(instead ?? blanks)
        .returning(knex.raw(returning)),
    );
    const left = await transaction.query<{ label: string; total: number }>(
      database
        .systemTable(name)
        .where(mentioning)
        .select(knex.raw(`(${label})::text as label, (sum(count(*)) over ())::integer as total`))
        .groupByRaw('1')
        .orderByRaw('1')
        .limit(NAMED_MENTIONS),
    );
    // Most apps have none of these.
    if (SELDOM_USED.includes(name) && rows.length + left.length === 0) return rows;
    reports.push({
      trail: title,
      erased: rows.length,
      mentions: left[0]?.total ?? 0,
      mentionedIn: left.map((row) => row.label),
    });
    return rows;
  }

  // A cascade's call named only the parent, and an undo's only a change.
  const changes = await erase<{ calls: string[] | null }>(
    'record_changes',
    isChangeOf(context, ...groups),
    'case when indirect is not true and undoes is null then caused_by || call_id end as calls',
  );
  const writers = changes.flatMap(({ calls }) => calls ?? []);
  // What a run made of a copy, in its later steps and its result, need no longer look like the record.
  const copyingRuns = database
    .systemTable('automation_run_steps')
    .select('run_id')
    .where(traces.holdsCopy(textOf('automation_run_steps'), 'output'));
  const runs = await erase<{ id: string; call_id: string }>(
    'automation_runs',
    knex.raw('call_id = any(?::uuid[]) or id = any(array?) or ?', [
      writers,
      copyingRuns,
      traces.holdsCopy(textOf('automation_runs'), 'jsonb_build_array(input, output)'),
    ]),
    'id, call_id',
  );
  const runIds = runs.map(({ id }) => id);
  await erase('automation_run_steps', knex.raw('run_id = any(?::uuid[])', [runIds]));
  // A new record has another id in its request, and a run may have copied values, so all of a request's changes go.
  const isAboutRecord = knex.raw('id = any(array?) or id = any(?::uuid[]) or decision_call_id = any(?::uuid[]) or ?', [
    database
      .systemTable('approval_changes')
      .select('request_id')
      .where(isChangeOf(context, ...groups)),
    writers,
    runs.map(({ call_id }) => call_id),
    traces.holdsCopy(textOf('approval_requests')),
  ]);
  const held = await erase<{ request_id: string }>(
    'approval_changes',
    knex.raw('request_id = any(array?)', [database.systemTable('approval_requests').select('id').where(isAboutRecord)]),
    'request_id',
  );
  const requests = await erase<{ id: string }>(
    'approval_requests',
    knex.raw('id = any(?::uuid[]) or ?', [[...new Set(held.map(({ request_id }) => request_id))], isAboutRecord]),
    'id',
  );
  const requestIds = requests.map(({ id }) => id);
  await closeErased(transaction, database, requestIds);
  await erase(
    'ai_tool_calls',
    knex.raw('id = any(?::uuid[]) or ? or ? or ? or ?', [
      [...writers, ...runs.map(({ call_id }) => call_id), ...requestIds],
      traces.namesRecord(),
      traces.givesValue(),
      traces.queriesValue(),
      traces.triedDependent(),
    ]),
  );
  // A run's result, its failure and the key of its long output each have its id.
  const namesRun = knex.raw(
    `exists (select from regexp_matches(key || result, ?, 'g') found where found[1] = any(?))`,
    [UUID, runIds],
  );
  await erase('idempotency_keys', knex.raw('? or ?', [namesRun, traces.holdsCopy('result')]));
  await erase('rejected_audit_events', traces.holdsCopy('event'));
  // Nothing ties an attribute to a table, so its values only ever mention a record. The rest of a list stays.
  const others = knex.raw('(select array_agg(item) from unnest(value) item where not ?)', [traces.mentions('item')]);
  await erase('attributes', knex.raw('false'), '1', { value: others });
  if (keepRecord) return reports;

  await transaction.query(
    database
      .systemTable('assignments')
      .where(traces.isRecord(knex.raw('table_name'), 'record_id'))
      .delete(),
  );
  const named = groups.filter(({ table }) => hasChosenKey(table));
  if (named.length === 0) return reports;
  for (const table of ['record_changes', 'approval_changes']) {
    await transaction.query(
      database
        .systemTable(table)
        .where(isChangeOf(context, ...named))
        .update({ record_id: ERASED }),
    );
  }
  const isErased = traces.isRecord(traces.tableOfCall, 'listed', named);
  await transaction.query(
    database
      .systemTable('ai_tool_calls')
      .whereRaw('? = any(?::text[])', [traces.tableOfCall, named.map(({ table }) => table.name)])
      .whereRaw('exists (select from unnest(record_ids) listed where ?)', [isErased])
      .update({
        record_ids: knex.raw('array(select case when ? then ? else listed end from unnest(record_ids) listed)', [
          isErased,
          ERASED,
        ]),
      }),
  );
  return reports;
}

import fc from 'fast-check';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { storeAuditBatches, storeAuditEvents } from '../../../../services/core/features/audit/store.js';
import type { Core } from '../../../../services/core/data/context.js';
import type { AuditEvent } from '../../../../shared/audit-event.js';
import { serializeAuditEvent } from '../../../../shared/storable-event.js';
import { openCore } from '../../../support/index.js';
import { APP, event } from './events.js';

let core: Core;
const sql = (text: string, values?: unknown[]) => core.database.query<any>(text, values);
const calls = () => sql('select * from system.ai_tool_calls order by created_at, id');
const storeRaw = (...events: unknown[]) => storeAuditEvents(core.database, JSON.stringify(events));
const store = (one: AuditEvent) => storeAuditEvents(core.database, `[${serializeAuditEvent(one)}]`);

beforeAll(async () => void (core = await openCore(APP)));
beforeEach(() => sql('truncate system.ai_tool_calls, system.rejected_audit_events, system.record_changes'));
afterAll(() => core.database.close());

test('an event is stored whole, and once however often it arrives', async () => {
  const full = event({
    client_id: 'cli',
    agent: 'bot',
    error_code: 'conflict',
    caused_by: [crypto.randomUUID()],
    call_count: 2,
    table_name: 'notes',
    table_names: ['notes', 'teams'],
    dry_run: true,
    error_message: 'Taken.',
    reason: 'By an index.',
    result_bytes: 9,
    record_ids: ['1', '[",'],
  });
  await storeRaw(full, full);
  await storeRaw(full);
  expect(await calls()).toEqual([{ ...full, created_at: new Date(full.created_at) }]);
});

test('any text in a name or an input is stored, with only the unstorable characters replaced', async () => {
  const unit = fc.constantFrom('\0', '\ud83d', '\ude00', '\\', 'u0000', 'ud83d', '"', 'é', '\u0001');
  const clean = (text: string) => text.toWellFormed().replaceAll('\0', '\uFFFD');
  await fc.assert(
    fc.asyncProperty(fc.string({ unit }), async (text) => {
      const sent = event({ tool_name: text, input: { [text]: [text] } });
      await store(sent);
      expect(await sql('select tool_name, input from system.ai_tool_calls where id = $1', [sent.id])).toEqual([
        { tool_name: clean(text), input: { [clean(text)]: [clean(text)] } },
      ]);
    }),
  );
});

test('long names and inputs are cut, also in the middle of an emoji', async () => {
  await store(event({ tool_name: `a${'😀'.repeat(3000)}`, input: `${'😀'.repeat(3000)}` }));
  const [{ tool_name, input }] = await calls();
  expect(tool_name).toBe(`a${'😀'.repeat(63)}\uFFFD`);
  expect(input).toMatchObject({ _truncated: true, bytes: 12_002 });
  expect(Buffer.byteLength(JSON.stringify(input))).toBeLessThanOrEqual(8192);
});

test('an input nested past the stack is marked as cut', async () => {
  await store(event({ input: JSON.parse(`${'['.repeat(200_000)}${']'.repeat(200_000)}`) }));
  expect((await calls())[0].input).toMatchObject({ _truncated: true });
});

test('a rejected event is stored without its input, and its neighbours with theirs', async () => {
  const events = Array.from({ length: 9 }, (_, index) => event({ input: index === 4 ? 'a\0b' : index }));
  await storeRaw(...events);
  const inputs = new Map((await calls()).map(({ id, input }) => [id, input]));
  expect(events.map(({ id }) => inputs.get(id))).toEqual([0, 1, 2, 3, null, 5, 6, 7, 8]);
});

test('what cannot be a call at all is set aside once, without its input', async () => {
  const batches = [
    JSON.stringify([event(), event({ id: 'no uuid', input: 'private' })]),
    JSON.stringify([event({ tool_name: undefined })]),
    '[{"cut',
    'not \0 json',
    '[]',
    JSON.stringify([event()]),
  ];
  await storeAuditBatches(core.database, batches);
  await storeAuditBatches(core.database, batches);
  expect(await calls()).toHaveLength(2);
  const rejected = await sql('select event from system.rejected_audit_events');
  expect(rejected).toHaveLength(4);
  expect(JSON.stringify(rejected)).not.toContain('private');
});

test("trouble that is not the event's fault is an error, so the event stays queued", async () => {
  await sql('alter table system.ai_tool_calls rename to away');
  await expect(storeRaw(event())).rejects.toMatchObject({ code: '42P01' });
  await sql('alter table system.away rename to ai_tool_calls');
  expect(await sql('select from system.rejected_audit_events')).toEqual([]);
});

test('activity shows calls and changes together', async () => {
  const call = event({ created_at: new Date(Date.now() - 1000).toISOString() });
  await storeRaw(call);
  await sql(
    `insert into system.record_changes (call_id, caller_type, caller_id, caller_role, table_name, record_id, operation)
     values ($1, 'token', 'token:member', 'member', 'notes', '1', 'create')`,
    [call.id],
  );
  expect(await sql('select kind, call_id, tool_name, table_name from system.activity order by created_at')).toEqual([
    { kind: 'call', call_id: call.id, tool_name: call.tool_name, table_name: null },
    { kind: 'change', call_id: call.id, tool_name: null, table_name: 'notes' },
  ]);
});

import { expect, test } from 'vitest';
import { noticesOf } from '../../services/core/notices.js';
import { errorsOf, load } from '../app-file/support.js';
import { addNote, automation, NOTES, step, where } from './build.js';

const appWith = (...steps: object[]) => ({
  tables: [NOTES],
  automations: [automation('try', { text: 'string' }, steps)],
});
const set = (value: string) => step('set', 'data.set', { value });

test.each([
  ['code.runTypescript', step('run', 'code.runTypescript', { code: '1' })],
  ['Unknown helper "upcase"', set('{{upcase trigger.data.text}}')],
  ['Did you mean "text"?', set('{{trigger.data.txt}}')],
  ['"later" is not an earlier step', set('{{later.value}}')],
  ['not a valid template', set('{{#if trigger.data.text}}')],
  ['"UNDECLARED"', set('$env.UNDECLARED')],
  ['Did you mean "title"?', step('add', 'record.create', { table: 'notes', data: { titel: 'x' } })],
  ['Did you mean "notes"?', step('add', 'record.create', { table: 'note', data: {} })],
  ['Give either id or filter', step('wipe', 'record.delete', { table: 'notes' })],
  ['at least one condition', step('wipe', 'record.delete', { table: 'notes', filter: where() })],
  ['cannot be empty', step('wipe', 'record.delete', { table: 'notes', id: '' })],
  ['allowedHosts', step('get', 'http.get', { url: 'https://{{trigger.data.text}}/x' })],
  ['"nowhere"', step('get', 'http.get', { url: 'https://api.example.com/', connection: 'nowhere' })],
  ['"missing"', { name: 'use', $ref: 'missing' }],
  ['makes a cycle: try -> try', step('again', 'automation.call', { name: 'try' })],
  ['"nobody"', step('ask', 'ai.agent', { agent: 'nobody', task: 'Go' })],
  ['"retry"', addNote('add', 'x', { retri: { maxAttempts: 2 } })],
])('a load error says %s', async (message, faulty) => {
  expect(await errorsOf(appWith(faulty))).toEqual([expect.stringContaining(message)]);
});

test('an unknown step in an action template is a load error too', async () => {
  const actions = [{ name: 'wait', action: step('wait', 'delay.wait', { duration: '1s' }) }];
  expect(await errorsOf({ tables: [NOTES], actions })).toEqual([expect.stringContaining('delay.wait')]);
});

test('automations with other triggers load whatever their steps, and one notice lists them', async () => {
  const actions = [step('ask', 'approval.request', {})];
  const app = await load({
    tables: [{ ...NOTES, aiAccess: true }],
    automations: [
      { name: 'nightly', trigger: { type: 'cron', expression: '0 0 * * *' }, actions },
      { name: 'on-note', trigger: { type: 'record', table: 'notes', events: ['create'] }, actions },
    ],
  });
  expect(noticesOf(app)).toEqual([expect.stringMatching(/nightly \(cron trigger\).*on-note \(record trigger\)/)]);
});

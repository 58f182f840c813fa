import { vi } from 'vitest';
import { execute } from '../../services/core/api/operations.js';
import { newCallId } from '../../shared/call-id.js';

/** Calls a core in this process as a member would over MCP, so that calls made together do arrive in one turn. */
export function callerOf(core: any, id = 'ann', more: object = {}) {
  const caller = { type: 'user', id, role: 'member' } as const;
  return (kind: string, table: string, args: object): Promise<any> =>
    execute({ core, app: core.app, caller, origin: { surface: 'mcp' }, callId: newCallId(), ...more }, {
      kind,
      table,
      args,
    } as any).then(
      ({ json }) => JSON.parse(json),
      (error) => ({ error: error.body }),
    );
}

/** The statements that `work` sends outside a transaction, each on one line, with what `work` gave. */
export async function statementsOf<Result>(core: any, work: () => Promise<Result>) {
  const spy = vi.spyOn(core.database, 'query');
  const result = await work();
  // A core that does not serve has no poll of the pauses, and reads them whenever its copy is old.
  const sent = spy.mock.calls
    .filter(([text]) => !String(text).includes('ai_pauses'))
    .map(([text, values]: any) => ({ text: oneLine(text), values }));
  spy.mockRestore();
  return { result, sent };
}

export const oneLine = (sql: string) => sql.replace(/\s+/g, ' ').replaceAll('( ', '(').replaceAll(' )', ')').trim();

import { rowOf, select, view } from '../../model/tree/build.js';
import type { CallContext } from '../context.js';
import type { TableAccess } from '../policy/table-access.js';
import { hasAnyKey, idText, keysOf } from '../records/record-id.js';
import { LIST_CUTS, recordJson } from '../records/record-json.js';
import { runTree } from '../records/run.js';
import { wholeRecord } from '../records/selection.js';

export const SAMPLE_SIZE = 3;

/** A JSON array of the records as a list would show them now. One that the caller cannot see has only its id. */
export async function sampleOf(context: CallContext, access: TableAccess, ids: readonly string[]): Promise<string> {
  if (ids.length === 0) return '[]';
  const row = rowOf(access.table);
  const keys = ids.flatMap((id) => keysOf(access.table, id));
  const columns = { id: idText(row), json: recordJson(row, wholeRecord(access), LIST_CUTS) };
  const found = select({ columns, from: view(row), where: hasAnyKey(row, keys), limit: SAMPLE_SIZE });
  const records = await runTree<{ id: string; json: string }>(context, access, found);
  context.reads?.note(context, access, `{"records":[${records.map(({ json }) => json)}]}`);
  return `[${ids.map((id) => records.find((record) => record.id === id)?.json ?? JSON.stringify({ id }))}]`;
}
